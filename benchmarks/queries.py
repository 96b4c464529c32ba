"""How fast queries answer, on many clips and on long ones: `python -m benchmarks.queries [CASE...]`.

Four random walks go through the stages that follow `poses`, and are copied to fill the lake.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.common import print_table, seconds
from benchmarks.speed.cost import command_cost
from pose_pipeline import connect
from pose_pipeline.engine.plan import plan_study
from pose_pipeline.lake.record import Record
from pose_pipeline.lake.store import Stamp
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from testbed.given import given_study
from testbed.paths import OUT

ROWS, DISTINCT = 100_000_000, 4
ZONES = {"centre": {"rectangle": [200, 120, 440, 360]}, "nest": {"polygon": [[0, 0], [200, 0], [0, 200]]}}
ONE_CLIP = {
    "poses": "SELECT keypoint, avg(x), avg(y) FROM poses WHERE clip = '{clip}' GROUP BY ALL",
    "poses, by path": "SELECT keypoint, avg(x) FROM poses JOIN clips USING (clip) WHERE path = '{path}' GROUP BY ALL",
    "kinematics": "SELECT track, max(speed_mm_s) FROM kinematics WHERE clip = '{clip}' GROUP BY ALL",
    "keypoint_kinematics": "SELECT keypoint, max(speed_mm_s) FROM keypoint_kinematics WHERE clip = '{clip}' GROUP BY 1",
    "joint_angles": "SELECT joint, avg(angle_deg) FROM joint_angles WHERE clip = '{clip}' GROUP BY ALL",
    **{
        view: f"FROM {view} WHERE clip = '{{clip}}'"
        for view in ("time_bins", "zone_visits", "immobility_bouts", "pair_metrics")
    },
}
GROUPS = {
    "time in a zone by genotype": "FROM group_summary WHERE factor = 'genotype' AND metric = 'time_share'",
    "every metric by every column": "FROM group_summary",
    "every test": "FROM group_tests",
    "distance per minute by genotype": "SELECT genotype, bin, avg(distance_mm) FROM time_bins "
    "JOIN track_metadata USING (clip, track) GROUP BY ALL",
}
PER_FRAME = (
    *("time_bins", "kinematics", "pairs", "immobility_bouts", "zone_bins", "zone_visits"),
    *("pair_metrics", "joint_angles", "limb_lengths", "keypoint_kinematics", "keypoint_metrics"),
)


def build(clip_count: int, frames: int, tracks: int, keypoints: int) -> Path:
    folder = OUT / "studies" / f"queries-{clip_count}-{frames}-{tracks}-{keypoints}"
    if (folder / "metadata.csv").exists() and plan_study(STAGES, Study(folder))[0].state == "complete":
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    rng = np.random.default_rng(0)

    def walk() -> np.ndarray:
        centre = (320, 240) + (300, 220) * np.tanh(8 * gaussian_filter1d(rng.normal(size=(frames, 2)), 40, axis=0))
        centre = centre[np.cumsum(np.sin(np.arange(frames) / 100) < 0.8) - 1]  # A fifth of the time it rests.
        return centre[:, None] + rng.normal(0, 15, (keypoints, 2)) + rng.normal(0, 0.3, (frames, keypoints, 2))

    paths = [f"mouse {number}.mp4" for number in range(clip_count)]
    clips = {path: {f"track_{i}": walk() for i in range(tracks)} for path in paths[:DISTINCT]}
    names = ("nose", *(f"spine_{i}" for i in range(keypoints - 2)), "tail_base")
    given_study(folder, clips, None, np.arange(frames) / 30, names, zones=ZONES, px_per_mm=2)
    for path in paths:
        (folder / "recordings" / path).write_text(f"A stand-in for {path}, so that `sql` has a file to check.")
    _make_fresh(Study(folder), paths)
    lines = (
        f"{path},{('wild type', 'mutant')[number % 2]},{'FM'[number % 3 > 0]}" for number, path in enumerate(paths)
    )
    (folder / "metadata.csv").write_text("\n".join(["path,genotype,sex", *lines]))
    return folder


def _make_fresh(study: Study, paths: list[str]) -> None:
    """Give each clip the tables of one of the walks, stamped as `run` would stamp them. The other tables are empty."""
    lake, plans = study.lake, {plan.path: plan for plan in plan_study(STAGES, study)}
    for number, path in enumerate(paths):
        plan, source = plans[path], plans[paths[number % DISTINCT]]
        for name, table in plan.tables.items():
            file = lake.file(name, source.key)
            rows = lake.open(name, source.key).batches() if file.exists() else []
            if name == "clips":
                rows = [batch.to_pydict() | {"path": [path]} for batch in rows]
            lake.write(STAGES[name].table, plan.key, rows, Stamp(table.fingerprint, table.recipe))
        Record(path, True, "complete").write(lake, plan.key)


def many(clip_count: int) -> None:
    folder = build(clip_count, ROWS // (clip_count * 2 * 10), tracks=2, keypoints=10)
    path = f"mouse {clip_count // 2}.mp4"
    with connect(folder) as connection:
        (count,) = connection.sql("SELECT count(*) FROM poses").fetchall()[0]

        def answer(query: str) -> None:
            assert connection.sql(query.format(clip=clip_key(path), path=path)).fetchall()

        timed = [
            (kind, name, seconds(partial(answer, query), repeats=2))
            for kind, queries in (("one clip", ONE_CLIP), ("all clips", GROUPS))
            for name, query in queries.items()
        ]
    timed.append(("all clips", "`connect()` and closing", seconds(lambda: connect(folder).close(), repeats=2)))
    for kind, query in (("one clip", ONE_CLIP["poses"]), ("all clips", next(iter(GROUPS.values())))):
        whole = (command_cost("sql", "--study", folder, query.format(clip=clip_key(path))) for _ in range(2))
        timed.append((kind, "the first query as a whole `sql` command", min(whole).seconds))
    print_table(f"{count:,} pose rows in {clip_count:,} clips", ("over", "query", "seconds"), timed)


def long(tracks: int, keypoints: int) -> None:
    folder = build(1, 3600 * 30, tracks, keypoints)
    costs = (
        (view, *command_cost("sql", "--study", folder, f"SELECT sum(hash(v)) FROM {view} v")) for view in PER_FRAME
    )
    print_table(f"Every row of an hour of {tracks} × {keypoints} keypoints", ("view", "seconds", "peak MB"), costs)


CASES = {
    "200": partial(many, 200),
    "2000": partial(many, 2000),
    "ten-subjects": partial(long, 10, 10),
    "68-keypoints": partial(long, 2, 68),
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
