"""The ground truth beside a recording. Only the scoring stages read it."""

from collections.abc import Iterator
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, X, Y, named
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.recordings.names import distinct_results
from pose_pipeline.tables.keypoint_rows import KeypointRows

INSTANCE = Column("instance", "SMALLINT", "Tells apart the labelled poses of one frame, from 0.")
TABLE = Table(
    "labels",
    "A row per labelled keypoint, from the `.labels.` file beside the recording.",
    (FRAME, INSTANCE, Column("track", "VARCHAR", "The subject's name in that file, if it has one."), KEYPOINT, X, Y),
)


def label_files(clip: Clip) -> list[Path]:
    return distinct_results(clip.companions.labels)


def compute(work: Work) -> Iterator[Columns]:
    """Facts: the file's `keypoints`, in its order."""
    files, video = label_files(work.clip), work.open("frames").facts
    if not files:
        return
    if len(files) > 1:
        raise UserError(f"{files[0]} and {files[1].name} both hold labels for {work.clip.path}; keep one")
    from pose_pipeline.formats.poses import read_video_labels

    file, labelled = files[0], read_video_labels(files[0])
    if (last := labelled.series.last_frame) >= video["frame_count"]:
        raise UserError(f"{file}: it labels frame {last:,}, but frames run from 0 to {video['frame_count'] - 1:,}")
    if labelled.size and video["width"] and tuple(labelled.size) != (video["width"], video["height"]):
        sizes = "{}×{}, and the video's are {width}×{height}".format(*labelled.size, **video)
        raise UserError(f"{file}: made for another video? Its frames are {sizes}")
    work.facts["keypoints"] = labelled.skeleton.keypoints
    for poses in labelled.series.windows():
        cells = KeypointRows(poses)
        track = named(cells.of(poses.identity), labelled.track_names)
        yield cells.columns(labelled.skeleton.keypoints) | {"instance": cells.of(poses.rank), "track": track}


STAGE = Stage(TABLE, 1, compute, inputs=("frames",), files=lambda clip: {"labels": label_files(clip)})
