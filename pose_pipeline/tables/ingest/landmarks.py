"""Points of a pose file that belong to no subject."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, X, Y, named

TABLE = Table(
    "landmarks",
    "A row per frame for each imported point that belongs to no subject, such as an arena's corner.",
    (FRAME, KEYPOINT, X, Y, Column("confidence", "FLOAT", "As the pose file gives it.")),
)


def compute(work: Work) -> Iterator[Columns]:
    if not work.open("detections").facts["landmarks"]:
        return
    from pose_pipeline.formats.poses import read_poses

    landmarks = read_poses(work.clip.pose_files[0]).landmarks
    assert landmarks
    for index in range(len(landmarks.skeleton)):
        for window in landmarks.series.windows():
            seen = np.isfinite(window.points[:, index, 0])
            (x, y), confidence = window.points[seen, index].T, window.confidence[seen, index]
            keypoint = named(np.full(len(x), index), landmarks.skeleton.keypoints)
            yield {"frame": window.frame[seen], "keypoint": keypoint, "x": x, "y": y, "confidence": confidence}


STAGE = Stage(TABLE, 1, compute, inputs=("detections",))
