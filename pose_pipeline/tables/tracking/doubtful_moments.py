"""The moments that a person should look at before trusting the poses."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.algorithms.clip.tracks import Poses
from pose_pipeline.algorithms.moments import REASONS, Links, doubtful_moments
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import Column, Columns, Table
from pose_pipeline.tables.keypoint_rows import StoredPoses
from pose_pipeline.tables.tracking.inputs import INPUT_TABLES, inputs_of
from pose_pipeline.tables.tracking.poses import ORIGINS

TABLE = Table(
    "doubtful_moments",
    "A row per run of frames in which tracking may have gone wrong. Look at those with the highest `risk` first.",
    (
        Column("start_frame", "INTEGER", "The first frame."),
        Column("end_frame", "INTEGER", "The last frame."),
        Column("frames", "INTEGER[]", "Those two as a list."),
        Column("time_s", "DOUBLE", "When it starts."),
        Column("tracks", "VARCHAR[]", "The tracks concerned."),
        Column("reason", "VARCHAR", "; ".join(f"`{name}`: {meaning}" for name, meaning in REASONS.items()) + "."),
        Column("risk", "FLOAT", "From 0 to 1: how likely an error of over a quarter of the body is.", is_added=True),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    inputs, stored = inputs_of(work), work.open("poses")
    names, keypoints = stored.facts["track_names"], inputs.skeleton.keypoints

    def links() -> Iterator[Links]:
        trajectories, file_names = work.open("trajectories"), work.open("detections").facts["track_names"]
        for window in inputs.windows():
            rows = StoredPoses(trajectories, *window, keypoints, ["rival", "imported_track"])
            yield rows.frame, rows.track, rows.each("rival", names), rows.each("imported_track", file_names)

    def poses(start: int, stop: int) -> Poses:
        rows = StoredPoses(stored, start, stop, keypoints, ["x", "y", "confidence", "origin", "doubt"])
        confidence, doubt = (rows.spread(name, np.float32(0)) for name in ("confidence", "doubt"))
        return Poses(rows.frame, rows.track, rows.points(), confidence, rows.spread("origin", -1, ORIGINS), doubt)

    moments = doubtful_moments(inputs, links(), poses, stored.facts["scales"]["size_px"])
    yield {
        "start_frame": [each.start for each in moments],
        "end_frame": [each.end for each in moments],
        "frames": [[each.start, each.end] for each in moments],
        "time_s": [inputs.time_s[each.start] for each in moments],
        "tracks": [sorted(names[track] for track in each.tracks) for each in moments],
        "reason": [each.reason for each in moments],
        "risk": [each.risk for each in moments],
    }


STAGE = Stage(TABLE, 2, compute, inputs=(*INPUT_TABLES, "trajectories", "poses"))
