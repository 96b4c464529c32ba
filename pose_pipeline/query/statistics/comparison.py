"""Choosing the test that a design calls for, and stating its result or why there is none."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc, stdtr

from pose_pipeline.query.statistics.anova import anova_ratios
from pose_pipeline.query.statistics.least_squares import Ratio
from pose_pipeline.query.statistics.mixed_model import mixed_model_ratios
from pose_pipeline.query.statistics.observations import Observations, Term, terms_of

_NO_VARIATION = "not tested: the values, or their changes, are the same for all the animals of a group"
_ONE_GROUP = "not tested: too few groups, or combinations of groups, have this figure"


@dataclass(frozen=True)
class Effect:
    """A row of `group_tests`, whose SQL file describes the fields."""

    effect: str
    animals: int
    test: str | None = None
    statistic: float | None = None
    df: float | None = None
    df_error: float | None = None
    p: float | None = None
    effect_size: float | None = None
    effect_measure: str | None = None
    note: str | None = None


def compare(seen: Observations) -> list[Effect]:
    """Test each main effect and interaction. A factor is repeated if some animal has more than one of its levels."""
    if seen.is_complete.all():
        if [len(names) for names in seen.level_names] == [2]:
            return [_t_test(seen)]
        return _f_tests(seen, anova_ratios(seen), _anova_name(seen), "Greenhouse-Geisser")
    if len(seen.within) == 1:
        return _f_tests(seen, mixed_model_ratios(seen), "linear mixed model", "Huynh-Feldt")
    # One random intercept does not describe two repeated factors, and would find effects where there are none.
    complete = seen.of_complete_animals()
    lost = f"{seen.animal_count - complete.animal_count} of {seen.animal_count} animals lack a session"
    if complete.animal_count < 2:
        return [Effect(_name(seen, term), seen.animal_count, note=f"not tested: {lost}") for term in _effects(seen)]
    effects = compare(complete)
    return [replace(each, note="; ".join(filter(None, (each.note, f"{lost} and are left out")))) for each in effects]


def _effects(seen: Observations) -> list[Term]:
    return terms_of(range(len(seen.factors)))[1:]


def _name(seen: Observations, term: Term) -> str:
    return " * ".join(seen.factors[factor] for factor in term)


def _anova_name(seen: Observations) -> str:
    if seen.within and seen.between:
        return "mixed ANOVA"
    ways = ("one", "two", "three")[len(seen.factors) - 1]
    return f"{ways}-way {'repeated-measures ' if seen.within else ''}ANOVA"


def _t_test(seen: Observations) -> Effect:
    order = np.argsort(seen.animal)
    first, second = (seen.value[order][seen.levels[order, 0] == level] for level in (0, 1))
    untested = Effect(seen.factors[0], seen.animal_count)
    if min(len(first), len(second)) < 2:
        return replace(untested, note="not tested: each group needs at least two animals")
    df_pooled = len(first) + len(second) - 2
    pooled = (len(first) * first.var() + len(second) * second.var()) / df_pooled
    if seen.is_rounding((first - second).var() if seen.within else pooled):
        return replace(untested, note=_NO_VARIATION)
    if seen.within:
        test, df = "paired t test", len(first) - 1.0
        error = (first - second).std(ddof=1) / len(first) ** 0.5
    else:
        shares = np.array([group.var(ddof=1) / len(group) for group in (first, second)])
        test, df = "Welch's t test", shares.sum() ** 2 / (shares**2 / [len(first) - 1, len(second) - 1]).sum()
        error = shares.sum() ** 0.5
    difference = first.mean() - second.mean()
    return replace(
        untested,
        test=test,
        statistic=float(difference / error),
        df_error=float(df),
        p=float(2 * stdtr(df, -abs(difference / error))),
        effect_size=float(difference / pooled**0.5 * (1 - 3 / (4 * df_pooled - 1))),
        effect_measure="Hedges' g, {} minus {}".format(*seen.level_names[0]),
    )


def _f_tests(seen: Observations, ratios: dict[Term, Ratio], test: str, correction: str) -> list[Effect]:
    names = {term: f"{test}, {correction} corrected" if ratios[term].epsilon else test for term in _effects(seen)}
    return [_f_test(seen, _name(seen, term), ratios[term], name) for term, name in names.items()]


def _f_test(seen: Observations, effect: str, ratio: Ratio, test: str) -> Effect:
    untested = Effect(effect, seen.animal_count)
    if not ratio.df:
        return replace(untested, note=_ONE_GROUP)
    if ratio.df_error < 1:
        lacking = "with more than one session" if seen.within and not seen.is_complete.all() else "in each group"
        return replace(untested, note=f"not tested: there are too few animals {lacking}")
    if seen.is_rounding(ratio.error_variance):
        return replace(untested, note=_NO_VARIATION)
    statistic = ratio.explained / ratio.df / ratio.error_variance
    df, df_error = (each * (ratio.epsilon or 1.0) for each in (ratio.df, ratio.df_error))
    return replace(
        untested,
        test=test,
        statistic=float(statistic),
        df=df,
        df_error=df_error,
        p=float(fdtrc(df, df_error, statistic)),
        effect_size=float(statistic * df / (statistic * df + df_error)),
        effect_measure="partial eta squared",
    )
