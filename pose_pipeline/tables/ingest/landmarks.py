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
    from pose_pipeline.tables.ingest.imported import imported

    found = imported(work)
    stated, among = found.poses.landmarks, found.poses
    for poses, indices in ((stated, range(len(stated.skeleton)) if stated else ()), (among, found.layout.landmarks)):
        for window in poses.series.windows() if poses and indices else ():
            assert poses
            best = window[window.rank == 0]
            pose, index = np.nonzero(np.isfinite(best.points[:, indices, 0]))
            cell = pose, np.array(indices)[index]
            x, y = best.points[cell].T
            keypoint = named(cell[1], poses.skeleton.keypoints)
            yield {"frame": best.frame[pose], "keypoint": keypoint, "x": x, "y": y, "confidence": best.confidence[cell]}


STAGE = Stage(TABLE, 2, compute, inputs=("flow_fields", "detections"))
