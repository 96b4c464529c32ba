"""What a large study costs when there is nothing to do."""

import shutil
from pathlib import Path

import dagster as dg

from benchmarks.common import command, distinct_copy, new_study, print_table, seconds
from pose_pipeline import build_definitions
from pose_pipeline.demo.study import render_clip
from pose_pipeline.engine.plan import plan_study
from pose_pipeline.engine.update import update_clip
from pose_pipeline.lake.record import Record
from pose_pipeline.lake.store import Stamp
from pose_pipeline.orchestration.local.instance import open_instance
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from testbed.paths import OUT

CLIPS = 2000


def study_of_copies(name: str, count: int) -> Path:
    """`count` copies of a two-second clip and its predictions, fifty to a folder."""
    video = OUT / "short" / "clip.mp4"
    if not video.exists():
        render_clip(video, seed=0, frames=60, size=(320, 240), labelled=False)
    folder = new_study(name, {}, {"ingestion": {"settle_s": 0}})
    for number in range(count):
        copy = folder / "recordings" / f"day {number // 50}" / f"mouse {number}"
        copy.parent.mkdir(exist_ok=True)
        distinct_copy(video, copy.with_suffix(".mp4"), number)
        shutil.copy(video.with_suffix(".csv"), copy.with_suffix(".csv"))
    return folder


def compute_without_dagster(study: Study, keys: list[str]) -> None:
    for key in keys:
        for outcome in update_clip(STAGES, study, key):
            if outcome.error:
                raise outcome.error


def fill_lake(folder: Path) -> None:
    """Compute one clip and copy its tables to the others, which have the same frames and poses."""
    study = Study(folder)
    first, *others = plan_study(STAGES, study)
    compute_without_dagster(study, [first.key])
    rows = {name: study.lake.open(name, first.key).read() for name in STAGES}
    for plan in others:
        for name, table in plan.tables.items():
            study.lake.write(STAGES[name].table, plan.key, [rows[name]], Stamp(table.fingerprint, table.recipe))
        Record(plan.path, True, "complete").write(study.lake, plan.key)
    assert {plan.state for plan in plan_study(STAGES, Study(folder))} == {"complete"}


def tick_seconds(folder: Path, sensor: str = "ingest") -> float:
    definitions = build_definitions(folder, "")
    with open_instance(Study(folder)) as instance:
        context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions)
        return seconds(lambda: definitions.resolve_sensor_def(sensor).evaluate_tick(context))


def main() -> None:
    large = study_of_copies("many", CLIPS)
    rows = [("a tick of `ingest` that finds them all new", tick_seconds(large), 5)]
    fill_lake(large)
    rows.append(("a tick of `ingest` with nothing to do", tick_seconds(large), 5))
    rows.append(("a tick of `watch` with all of them to report", tick_seconds(large, "watch"), 60))
    for name in ("status", "run"):
        rows.append((f"`{name}` with nothing to do", seconds(lambda name=name: command(name, "--study", large), 2), 3))
    print_table(f"A study of {CLIPS:,} clips", ("what", "seconds", "goal"), rows)


if __name__ == "__main__":
    main()
