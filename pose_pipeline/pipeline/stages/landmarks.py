"""Points of a pose file that belong to no subject."""

from collections.abc import Iterator

from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, X, Y
from pose_pipeline.pipeline.stage import Stage, Work

TABLE = Table(
    "landmarks",
    "A row per frame for each imported point that belongs to no subject, such as an arena's corner.",
    (FRAME, KEYPOINT, X, Y, Column("confidence", "FLOAT", "As the pose file gives it.")),
)


def compute(work: Work) -> Iterator[Columns]:
    if not work.open("detections").facts["landmarks"]:
        return
    from pose_pipeline.formats.poses import read_poses

    for name, series in read_poses(work.clip.pose_files[0]).landmarks.items():
        (x, y), confidence = series.points[:, 0].T, series.confidence[:, 0]
        yield {"frame": series.frame, "keypoint": [name] * len(series), "x": x, "y": y, "confidence": confidence}


STAGE = Stage(TABLE, 1, compute, inputs=("detections",))
