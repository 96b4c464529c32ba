"""How fast queries answer on 100 million pose rows: `python -m benchmarks.queries [CLIPS]`.

Four random walks of two subjects go through the stages that follow `poses`, and are copied to fill the lake.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.common import OUT, command, print_table, seconds
from pose_pipeline import connect
from pose_pipeline.pipeline.clip import clip_key
from pose_pipeline.pipeline.study import Study
from pose_pipeline_tests.sql.given import given_study

ROWS, KEYPOINTS, TRACKS, DISTINCT = 100_000_000, 10, 2, 4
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
    "distance per minute by genotype": "SELECT genotype, bin, avg(distance_mm) FROM time_bins "
    "JOIN track_metadata USING (clip, track) GROUP BY ALL",
}


def build(clip_count: int) -> Path:
    folder = OUT / "studies" / f"queries-{clip_count}"
    if (folder / "metadata.csv").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    rng, frames = np.random.default_rng(0), ROWS // (clip_count * TRACKS * KEYPOINTS)

    def walk() -> np.ndarray:
        centre = (320, 240) + (300, 220) * np.tanh(8 * gaussian_filter1d(rng.normal(size=(frames, 2)), 40, axis=0))
        centre = centre[np.cumsum(np.sin(np.arange(frames) / 100) < 0.8) - 1]  # A fifth of the time it rests.
        return centre[:, None] + rng.normal(0, 15, (KEYPOINTS, 2)) + rng.normal(0, 0.3, (frames, KEYPOINTS, 2))

    paths = [f"mouse {number}.mp4" for number in range(clip_count)]
    clips = {path: {f"track_{i}": walk() for i in range(TRACKS)} for path in paths[:DISTINCT]}
    names = ("nose", *(f"spine_{i}" for i in range(KEYPOINTS - 2)), "tail_base")
    study = Study(given_study(folder, clips, None, np.arange(frames) / 30, names, zones=ZONES, px_per_mm=2))
    for number, path in enumerate(paths):
        (folder / "recordings" / path).write_text(path)  # A stand-in, so that `sql` has a file to check.
        if number >= DISTINCT:
            for table in ("frames", "skeletons", "poses", "centres", "track_metrics", "zone_metrics"):
                source = study.lake.file(table, clip_key(paths[number % DISTINCT]))
                shutil.copytree(source.parent, study.lake.file(table, clip_key(path)).parent)
    _name_clips(Study(folder), clip_key(paths[0]))
    lines = (
        f"{path},{('wild type', 'mutant')[number % 2]},{'FM'[number % 3 > 0]}" for number, path in enumerate(paths)
    )
    (folder / "metadata.csv").write_text("\n".join(["path,genotype,sex", *lines]))
    return folder


def _name_clips(study: Study, model: str) -> None:
    from pose_pipeline.lake.store import Stamp
    from pose_pipeline.pipeline.stages.clips import TABLE

    row = study.lake.open("clips", model).read().to_pydict()
    for key, clip in study.clips.items():
        study.lake.write(TABLE, key, [row | {"path": [clip.path]}], Stamp())


def main(clip_count: int) -> None:
    folder = build(clip_count)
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
    timed.append(("all clips", "`connect()`", seconds(lambda: connect(folder).close())))
    for kind, query in (("one clip", ONE_CLIP["poses"]), ("all clips", next(iter(GROUPS.values())))):
        whole = partial(command, "sql", "--study", folder, query.format(clip=clip_key(path)))
        timed.append((kind, "the first query as a whole `sql` command", seconds(whole)))
    print_table(f"{count:,} pose rows in {clip_count:,} clips", ("over", "query", "seconds"), timed)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
