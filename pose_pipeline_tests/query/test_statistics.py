"""The tests of `group_tests`, against other programs' results and on experiments without any effect."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pose_pipeline.query.statistics.comparison import compare
from pose_pipeline.query.statistics.observations import Observations
from testbed.null_studies import false_alarms

FOUR_DAYS = [
    [31, 35, 44, 52],
    [25, 33, 30, 41],
    [38, 37, 49, 47],
    [29, 36, 41, 58],
    [22, 30, 28, 33],
    [40, 38, 42, 45],
    [45, 47, 44, 57],
    [33, 41, 35, 36],
    [50, 46, 55, 59],
]
ROWS = [
    {"animal": mouse, "gene": "wwwwwkkkk"[mouse], "sex": "FFMMMFFMM"[mouse], "dose": mouse % 3}
    | {"day": day + 1, "drug": day // 2, "light": day % 2, "value": value}
    for mouse, values in enumerate(FOUR_DAYS)
    for day, value in enumerate(values)
]
FIRST_DAY, TWO_DAYS = ROWS[::4], [row for row in ROWS if row["day"] < 3]
WITH_GAPS = [row for place, row in enumerate(ROWS) if place not in (1, 11, 22, 23, 32)]


def effects(rows, *factors):
    levels = [[str(row[name]) for name in factors] for row in rows]
    seen = Observations.of(factors, [str(row["animal"]) for row in rows], levels, [row["value"] for row in rows])
    return compare(seen)


# Each effect's statistic, p and effect size are those of pingouin 0.7.0's ttest, anova, rm_anova and mixed_anova.
@pytest.mark.parametrize(
    ("rows", "factors", "test", "expected"),
    [
        (FIRST_DAY, ["gene"], "Welch's t test", [(2.859618743, 0.029115633, 1.742065546)]),
        (TWO_DAYS, ["day"], "paired t test", [(-2.096569673, 0.069306336, -0.414078675)]),
        (FIRST_DAY, ["dose"], "one-way ANOVA", [(3.85077951, 0.083973798, 0.562093628)]),
        (
            FIRST_DAY,
            ["gene", "sex"],
            "two-way ANOVA",
            [
                (6.164729069, 0.055643822, 0.552161099),
                (0.007484283, 0.934417260, 0.001494619),
                (0.063865882, 0.810547611, 0.012612080),
            ],
        ),
        (ROWS, ["day"], "one-way repeated-measures ANOVA", [(12.559007575, 0.000388071, 0.610876159)]),
        (
            ROWS,
            ["drug", "light"],
            "two-way repeated-measures ANOVA",
            [
                (16.370849864, 0.003704266, 0.671738981),
                (10.810810811, 0.011055318, 0.574712644),
                (2.721088435, 0.137639689, 0.253807107),
            ],
        ),
        (
            ROWS,
            ["gene", "day"],
            "mixed ANOVA",
            [
                (2.842812232, 0.135647749, 0.288821138),
                (14.513714445, 0.000321209, 0.674626155),
                (2.245134607, 0.140480727, 0.242844988),
            ],
        ),
    ],
)
def test_worked_designs_equal_pingouin(rows, factors, test, expected):
    found = effects(list(np.random.default_rng(0).permutation(rows)), *factors)
    assert [(each.statistic, each.p, each.effect_size) for each in found] == [approx(e, abs=1e-8) for e in expected]
    assert all(each.test.startswith(test) and each.animals == 9 for each in found)


def test_missing_sessions_equal_statsmodels():
    """The F values are those of statsmodels 0.15.0's GLS, with the variances that its MixedLM finds by REML."""
    found = effects(WITH_GAPS, "gene", "day")
    assert [each.statistic for each in found] == approx([2.361746, 12.709471, 1.529641], rel=1e-5)
    assert [each.df_error / each.df for each in found] == approx([7, 16 / 3, 16 / 3])
    assert all(each.test.startswith("linear mixed model") and each.animals == 9 for each in found)


def test_two_repeated_factors_use_the_animals_with_every_session():
    found = effects(WITH_GAPS, "drug", "light")
    complete = effects([row for row in ROWS if row["animal"] in (1, 3, 4, 6, 7)], "drug", "light")
    assert [each.p for each in found] == approx([each.p for each in complete])
    assert {(each.animals, each.note) for each in found} == {(5, "4 of 9 animals lack a session and are left out")}


@pytest.mark.parametrize(
    ("rows", "factors", "note"),
    [
        (FIRST_DAY[:6], ["gene"], "each group needs at least two animals"),
        (FIRST_DAY[:3], ["dose"], "too few animals in each group"),
        (FIRST_DAY[:5], ["gene"], "too few groups"),
        ([row | {"value": 0.1} for row in FIRST_DAY], ["gene"], "are the same for all"),
        ([row | {"value": row["animal"] + 0.1 * row["day"]} for row in ROWS], ["day"], "are the same for all"),
        ([row | {"value": 0} for row in WITH_GAPS], ["gene", "day"], "are the same for all"),
        ([*TWO_DAYS[:3], TWO_DAYS[5]], ["day"], "too few animals with more than one session"),
        ([row | {"twin": row["gene"]} for row in FIRST_DAY], ["gene", "twin"], "too few groups, or combinations"),
    ],
)
def test_a_design_that_cannot_be_tested_says_why(rows, factors, note):
    assert all(each.p is None and each.test is None and note in each.note for each in effects(rows, *factors))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sets(st.integers(0, 35), min_size=1),
    st.sampled_from(["gene", "day", "gene day", "drug light", "gene sex day", "gene drug light"]),
)
def test_any_choice_of_sessions_gives_a_note_or_a_p_that_no_unit_changes(kept, design):
    rows = {(row["animal"], *map(row.get, design.split())): row for row in map(ROWS.__getitem__, sorted(kept))}.values()
    rescaled = [row | {"value": 0.5 - row["value"] / 1000} for row in rows]
    for one, other in zip(effects(rows, *design.split()), effects(rescaled, *design.split()), strict=True):
        assert (other.p is None and "not tested" in one.note) if one.p is None else other.p == approx(one.p, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"missing": 0.2, "drifting": True}])
def test_one_in_twenty_null_studies_is_significant(design):
    shares = false_alarms(500, **design)
    assert len(shares) == 3 and all(0.02 < share < 0.08 for share in shares.values()), shares
