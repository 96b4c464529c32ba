"""Fit the smoother's networks, or score each set with a fit that left it out: `python -m benchmarks.cleaning.fit`."""

import argparse
from collections.abc import Mapping
from unittest.mock import patch

from benchmarks.cleaning.__main__ import report
from benchmarks.cleaning.examples import FITTED_SETS, Example, examples
from benchmarks.cleaning.training import fit
from pose_pipeline.algorithms.smoothing import smoother
from pose_pipeline.algorithms.smoothing.networks import FILE, Networks
from testbed.cleaning.sets import SETS


def fit_without(left_out: str | None, groups: Mapping[str, Mapping[str, list[Example]]]) -> Networks:
    return fit([group for name, own in groups.items() if name != left_out for group in own.values()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cleaning.fit", description="Fit the smoother.")
    parser.add_argument("--leave-out", nargs="*", metavar="SET", help="Write nothing, and score these sets, or all.")
    left_out = parser.parse_args().leave_out
    groups = {name: examples(name) for name in FITTED_SETS}
    if left_out is None:
        fit_without(None, groups).save()
        print(f"Wrote {FILE}. Raise the version of the stage `poses`.")
        return
    for name in left_out or [name for name in FITTED_SETS if name in SETS]:
        with patch.object(smoother, "fitted", return_value=fit_without(name, groups)):
            report(SETS[name], ["ours"], fitting=False, every_setting=False)


if __name__ == "__main__":
    main()
