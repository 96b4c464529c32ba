"""python -m benchmarks.speed [PART ...]. With no part it runs them all, on two cores, in about 35 minutes."""

import os
import sys

from benchmarks.speed import commands, inputs, interfaces, kernels, runs
from benchmarks.speed.goals import print_figures

GOALS = (runs.imported, runs.learned, kernels.parts, kernels.tracking, runs.scaling, runs.memory, commands.commands)
TABLES = (interfaces.interfaces, kernels.arrays, interfaces.daemon)


def main(names: list[str]) -> None:
    known = [part.__name__ for part in (*GOALS, *TABLES)]
    if not set(names) <= set(known):
        sys.exit(f"the parts are: {', '.join(known)}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    # Numba compiles once for an installation, which only `demo` is to pay for.
    runs.run(inputs.rendered(1))
    runs.run_learned.__wrapped__()
    chosen = [part for part in (*GOALS, *TABLES) if not names or part.__name__ in names]
    if figures := [figure for part in chosen if part in GOALS for figure in part()]:
        print_figures("Goals", figures)
    for part in chosen:
        if part in TABLES:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
