"""The time and memory of a program, on a chosen number of cores."""

import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """Of its largest process."""


def cost_of(*line: object, cores: int = 2) -> Cost:
    """A child's peak memory counts from its parent's, so this file, run as a small program, is the parent."""
    measuring = [sys.executable, "-P", __file__, str(cores), *map(str, line)]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(measuring, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        raise RuntimeError(f"{line} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def command_cost(*arguments: object, cores: int = 2) -> Cost:
    return cost_of(sys.executable, "-m", "pose_pipeline", *arguments, cores=cores)


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
    started = time.perf_counter()
    subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
    print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
