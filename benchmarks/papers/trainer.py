"""Our HOG trainer against the authors' released models, on the Buffy and PARSE stills.

python -m benchmarks.papers.trainer [buffy|parse]
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.part_model import JOINTS, STILLS, predict_test_images
from testbed.paths import DATA, OUT


def train_parts(labels: Path, model: Path) -> tuple[float, float]:
    """Train on every labelled image, as a user would. Returns the CPU seconds and the peak gigabytes that it took."""
    options = ["--method", "parts", "--negatives", DATA / "people" / "no-people", "--hold-out", "0", "--out", model]
    line = [sys.executable, "-m", "pose_pipeline", "train", labels, *options]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), line)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main(names: Sequence[str] = ()) -> None:
    rows = []
    for stills in STILLS:
        if stills.name in (names or [stills.name]):
            model = OUT / "papers" / f"{stills.name}.model"
            cpu_s, peak_gb = train_parts(stills.folder / "train.json", model)
            pck = predict_test_images(model, stills).pck
            rows.append([stills.name, stills.authors_pck, *pck, round(cpu_s / 60, 1), round(peak_gb, 1)])
    header = ["test images", "released model's PCK", "our PCK", *JOINTS, "CPU minutes", "peak GB"]
    print_table("`train --method parts`", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
