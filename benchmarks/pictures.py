"""The time and memory of `report` and `pick-frames` at each size: `python -m benchmarks.pictures [SIZE...]`."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import command, print_table
from benchmarks.speed import inputs
from benchmarks.speed.cost import command_cost
from testbed.paths import OUT

SIZES = {
    "2-seconds": lambda: (inputs.rendered(2), 1),
    "1-minute": lambda: (inputs.open_field(60), 1),
    "10-minutes": lambda: (inputs.open_field(600), 1),
    "1080p": lambda: (inputs.rendered(60, size=(1920, 1080)), 1),
    "ten-subjects": lambda: (inputs.rendered(60, subjects=10), 1),
    "68-keypoints": lambda: (inputs.rendered(60, keypoints=68), 1),
    "100-clips": lambda: (inputs.rendered(2), 100),
}


def computed(size: str) -> Path:
    study = OUT / "studies" / f"pictures-{size}"
    if not study.exists():
        inputs.study_of(study.name, *SIZES[size]())
    command("run", "--study", study)
    return study


def costs(size: str) -> Iterator[str]:
    study = computed(size)
    for arguments in (["report", "--no-videos"], ["report"], ["pick-frames"]):
        shutil.rmtree(study / "out", ignore_errors=True)
        cost = command_cost(*arguments, "--study", study, "--out", study / "out")
        yield f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"


if __name__ == "__main__":
    rows = ((size, *costs(size)) for size in sys.argv[1:] or SIZES)
    print_table("Whole commands", ("study", "`report --no-videos`", "`report`", "`pick-frames`"), rows)
