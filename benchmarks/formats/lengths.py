"""Time and peak memory of export, import and scoring as a clip grows. Each runs in a new process, on Linux."""

import re
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import new_study, print_table
from pose_pipeline import export as export_study
from pose_pipeline.api.export import WRITERS
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.update import update_clip
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from testbed.paths import OUT

LENGTHS_S = {"2 s": 2, "6 min": 360, "1 h": 3600}
SUBJECTS, KEYPOINTS = 10, 13


def update(study: Path, *tables: str) -> None:
    opened = Study(study)
    (key,) = opened.clips
    for outcome in update_clip(STAGES, opened, key, tables):
        if outcome.error:
            raise outcome.error


def export(study: Path, format: str, folder: Path) -> None:
    export_study(study, format=format, out=folder)


def read_back(folder: Path) -> None:
    for file in folder.glob("a*"):
        assert sum(map(len, read_poses(file).series.windows()))


def cost(work: Callable[..., None], *arguments: object) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., None], *arguments: object) -> str:
    try:
        work(*arguments)
    except UserError as error:
        print(error, file=sys.stderr)
        return "refused"
    # `getrusage` would give the parent's peak, if that is higher.
    (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return f"{time.process_time():.1f} s, {int(peak_kb) // 1024} MB"


def main() -> None:
    from benchmarks.formats.subjects import FPS, circling
    from pose_pipeline.formats.export.sleap import write_slp

    costs, folder = defaultdict(list), OUT / "formats" / "exported"
    for seconds in LENGTHS_S.values():
        study = new_study("formats", {}, {"video": {"fps": FPS}})
        write_slp(study / "recordings/a.slp", circling(seconds * FPS, SUBJECTS, KEYPOINTS))
        (study / "recordings/a.labels.slp").hardlink_to(study / "recordings/a.slp")
        update(study, "poses")
        for format in WRITERS:
            costs[f"export {format}"].append(cost(export, study, format, folder))
            costs[f"read {format}"].append(cost(read_back, folder))
            shutil.rmtree(folder)
        costs["score every frame"].append(cost(update, study, "pose_matches", "point_errors"))
    rows = ([task, *costs[task]] for task in sorted(costs))
    print_table(f"CPU time and peak memory: {SUBJECTS} subjects of {KEYPOINTS} keypoints", ("task", *LENGTHS_S), rows)
