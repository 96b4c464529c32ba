"""The view `group_tests`: the designs that it finds in the metadata, and the ways to reach it."""

import subprocess
import sys

import duckdb
import numpy as np
import pytest
from pytest import approx
from scipy import stats

from pose_pipeline import UserError
from pose_pipeline.query.script import write_views_script
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import command, configure, rows
from testbed.given import given_study, walker

DISTANCES = np.array([[10, 14], [16, 17], [12, 19], [30, 41], [25, 24], [38, 47]])
SESSIONS = [(mouse, day) for mouse in range(6) for day in range(2)]


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    clips = {f"{mouse}-{day}.mp4": {"m": walker(np.linspace(0, DISTANCES[mouse, day], 5))} for mouse, day in SESSIONS}
    return given_study(tmp_path_factory.mktemp("filmed"), clips)


def described(study, factors=None, **columns):
    """Give the study metadata, in which each column is a function of the mouse and the day."""
    lines = (",".join([f"{m}-{d}", *(str(cell(m, d)) for cell in columns.values())]) for m, d in SESSIONS)
    (study / "metadata.csv").write_text("\n".join([",".join(["path", *columns]), *lines]))
    configure(study, analysis={"factors": factors})
    return study


USUAL = {"animal": lambda m, d: f"m{m}", "genotype": lambda m, d: ("wt", "o'ko")[m // 3], "day": lambda m, d: d}


def distance_tests(study, columns):
    return rows(study, f"SELECT {columns} FROM group_tests WHERE metric = 'distance_px' OR metric IS NULL")


def test_the_design_is_found_in_the_metadata(filmed):
    study = described(filmed, **USUAL, weight=lambda m, d: 20 + m + d / 2, cage=lambda m, d: m // 2)
    changes, means = np.diff(DISTANCES)[:, 0], DISTANCES.mean(axis=1)
    found = distance_tests(study, "effect, design, test, animals, note, p")
    assert [row[:5] for row in found] == [
        ("cage", "cage", "one-way ANOVA", 6, None),
        *((effect, "genotype * day", "mixed ANOVA", 6, None) for effect in ("day", "genotype", "genotype * day")),
    ]
    between = [stats.f_oneway(*own.reshape(-1, size)).pvalue for own, size in ((means, 2), (means, 3), (changes, 3))]
    assert [found[place][5] for place in (0, 2, 3)] == approx(between)


def test_sessions_are_averaged_where_they_are_no_factor(filmed):
    expected = stats.ttest_ind(DISTANCES[3:].mean(axis=1), DISTANCES[:3].mean(axis=1), equal_var=False)
    assert distance_tests(described(filmed, ["Genotype"], **USUAL), "statistic, p, animals, effect_measure") == [
        approx((expected.statistic, expected.pvalue, 6, "Hedges' g, o'ko minus wt"))
    ]


def test_p_is_adjusted_over_the_metrics_of_each_effect(tmp_path):
    rng = np.random.default_rng(0)
    clips = {f"{n}.mp4": {"m": walker(np.cumsum(rng.normal(n // 3, 2, 30)))} for n in range(6)}
    metadata = "path,drug,sex\n" + "".join(f"{n},{n // 3},{n % 2}\n" for n in range(6))
    study = given_study(tmp_path, clips, metadata, zones={"far": {"rectangle": [12, 0, 99, 99]}})
    tested = rows(study, "SELECT list(p), list(p_adjusted) FROM group_tests WHERE p IS NOT NULL GROUP BY effect")
    assert len(tested) == 2
    for p, adjusted in tested:
        assert len(p) > 5 and adjusted == approx(stats.false_discovery_control(p))


@pytest.mark.parametrize(
    ("changed", "note"),
    [
        ({"animal": lambda m, d: m % 3}, "not tested: animal '0' has more than one genotype"),
        ({"animal": lambda m, d: ""}, "without a name under animal, each recording counts as one animal"),
        ({"factors": ["genotype", "dya"]}, "not tested: analysis.factors in pose.yaml names 'dya'"),
        ({"factors": ["genotype"], "genotype": lambda m, d: ["a", "b", ""][m // 2]}, "4 of 12 tracks lack"),
        ({"genotype": lambda m, d: "wt", "day": lambda m, d: 1}, "not tested: no column of the metadata sorts"),
    ],
)
def test_what_is_amiss_is_said(filmed, changed, note):
    found = distance_tests(described(filmed, **USUAL | changed), "note, p")
    assert found and all(note in said and (p is None) == ("not tested" in note) for said, p in found)


def test_factors_cannot_differ_by_recording(tmp_path):
    with pytest.raises(UserError, match=r"recordings: a\.mp4: analysis\.factors can only be set for the whole study"):
        given_study(
            tmp_path, {"a.mp4": {"m": walker([1, 2])}}, recordings={"a.mp4": {"analysis": {"factors": ["sex"]}}}
        )


def test_plain_duckdb_is_told_where_to_get_the_tests(filmed):
    script = write_views_script(Study(described(filmed, **USUAL))).read_text(encoding="utf-8")
    with duckdb.connect() as connection:
        connection.execute(f"SET file_search_path = '{filmed}'; {script}")
        assert connection.sql("SELECT count(DISTINCT animal) FROM animal_values").fetchall() == [(6,)]
        with pytest.raises(duckdb.Error, match='pose-pipeline sql --format csv "FROM group_tests"'):
            connection.sql("FROM group_tests").fetchall()


@pytest.mark.slow
def test_the_command_answers_through_a_studys_own_view(filmed):
    (described(filmed, **USUAL) / "sql").mkdir()
    (filmed / "sql" / "ours.sql").write_text("SELECT effect, test FROM group_tests WHERE metric = 'distance_px'")
    answer = command("sql", "FROM ours WHERE effect = 'day'", "--format=csv", "--study", filmed)
    assert answer.stdout == "effect,test\nday,mixed ANOVA\n", answer.stderr


@pytest.mark.slow
def test_other_queries_do_not_import_scipys_statistics(filmed):
    code = "import sys, pose_pipeline; pose_pipeline.connect(sys.argv[1]).sql('FROM group_summary').fetchall()"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'scipy.stats' not in sys.modules", filmed], check=True)
