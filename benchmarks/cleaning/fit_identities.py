"""Fitting the identity search's weights, leaving one data set out at a time.

Each weight is switched off, halved and doubled in turn. A fit takes the changes that lower the mean error of its sets,
best first, and keeps each one that still helps beside those already taken. The figures are errors in percent.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import cache

import numpy as np

from benchmarks.cleaning.identity_trials import TRIALS
from pose_pipeline.algorithms.identity.weights import WEIGHTS, IdentityWeights

Change = tuple[str, float]
Error = Callable[[str, IdentityWeights], float]
"""Gives a data set's error with some weights."""

LEAST_GAIN = 0.5
"""A change must lower the mean error by this many points, and raise no set's by more than `MOST_LOSS`."""
MOST_LOSS = 2.0
MOST_TRIED = 3
"""A fit tries to combine at most this many changes."""


def changes(names: Sequence[str], factors: Sequence[float]) -> Iterator[Change]:
    for each in fields(IdentityWeights):
        if each.name in names or not names:
            value = getattr(WEIGHTS, each.name)
            yield from ((each.name, value * by) for by in factors if by or each.metadata.get("optional"))


def changed(weights: IdentityWeights, change: Change) -> IdentityWeights:
    return replace(weights, **dict([change]))


def fit(error: Error, sets: Sequence[str], options: Sequence[Change]) -> IdentityWeights:
    def gain(before: IdentityWeights, change: Change) -> float:
        gains = [error(name, before) - error(name, changed(before, change)) for name in sets]
        return float(np.mean(gains)) if min(gains) >= -MOST_LOSS else -np.inf

    weights = WEIGHTS
    for change in sorted(options, key=lambda each: -gain(WEIGHTS, each))[:MOST_TRIED]:
        if gain(WEIGHTS, change) >= LEAST_GAIN and gain(weights, change) >= LEAST_GAIN:
            weights = changed(weights, change)
    return weights


def report(error: Error, sets: Sequence[str], options: Sequence[Change]) -> None:
    def row(title: str, weights: IdentityWeights) -> None:
        print(f"{title:28}" + "".join(f"{error(name, weights):12.1f}" for name in sets), flush=True)

    print(" " * 28 + "".join(f"{name:>12}" for name in sets))
    row("defaults", WEIGHTS)
    for change in options:
        row(f"{change[0]} = {change[1]:g}", changed(WEIGHTS, change))
    print(f"\n{'left out':12}{'defaults':>10}{'fitted':>10}  what the fit to the other sets changed")
    for name in sets:
        weights = fit(error, [other for other in sets if other != name], options)
        print(f"{name:12}{error(name, WEIGHTS):10.1f}{error(name, weights):10.1f}  {_differences(weights)}", flush=True)
    print(f"\nThe fit to all sets changes {_differences(fit(error, sets, options))}.")


def _differences(weights: IdentityWeights) -> Mapping[str, float] | str:
    return {name: value for name, value in asdict(weights).items() if value != getattr(WEIGHTS, name)} or "nothing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="*", help="the weights to change; all of them by default")
    parser.add_argument("--factors", nargs="+", type=float, default=[0, 0.5, 2], help="what to multiply each by")
    arguments = parser.parse_args()
    if unknown := set(arguments.weights) - set(asdict(WEIGHTS)):
        parser.error(f"there is no weight {min(unknown)}; choose from {', '.join(asdict(WEIGHTS))}")
    trials = {name: list(prepare()) for name, prepare in TRIALS.items()}

    @cache
    def error(name: str, weights: IdentityWeights) -> float:
        return float(np.mean([trial.error(weights) for trial in trials[name]]))

    report(error, list(trials), list(changes(arguments.weights, arguments.factors)))


if __name__ == "__main__":
    main()
