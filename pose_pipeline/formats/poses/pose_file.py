"""What every pose format is read into."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses.series import PoseSeries

POINTS_PER_BLOCK = 2**17
"""About how many points a reader takes from its file at a time."""
MAX_CONFIDENCE = 2  # A network's score can be a little above 1. A percentage or a total is far above.
IMAGE_SIDES_NOTE = "Left and right are the image's, not the subject's."


@dataclass(frozen=True)
class PoseFile:
    """One recording's poses, as the file has them. Points of low confidence are kept."""

    skeleton: Skeleton
    series: PoseSeries
    """The poses, to be read by frame."""
    track_names: tuple[str, ...] = ()
    """The names that a pose's `identity` is an index into."""
    frame_count: int | None = None
    """The number of frames, with or without a pose, if the file states it or has a row for each."""
    size: tuple[int, int] | None = None
    """The video's width and height, where the file gives them."""
    fps: float | None = None
    timestamps: Floats | None = None
    """(frame_count,) seconds from the first frame, where the file has a clock."""
    landmarks: "PoseFile | None" = None
    """Points that belong to no subject, such as an arena's corners, as the keypoints of one pose a frame."""
    last_row: int = -1
    """The last frame that has a row, even an empty one, in a table whose maker may count frames from 1."""
    images: Mapping[int, str] = field(default_factory=dict)
    """The name of each frame's image, in a file that names images."""
    row_rate: float | None = None
    """Frames a second, by a table's own column of times."""
    timed_frames: Ints | None = None
    """The frames that have a row, in a table that gives times and no frames. Its video may have frames in between."""

    @cached_property
    def candidates(self) -> Candidates:
        """All the poses, in memory."""
        return self.series.between(0, self.series.last_frame + 1)


def check_counts(source: object, poses: int, keypoints: int) -> None:
    """Refuse a file that is past the limits, before its arrays are made."""
    limits.check_limit(source, "keypoints", keypoints, limits.KEYPOINTS)
    limits.check_limit(source, "points", poses * keypoints, limits.POSE_FILE_POINTS)


def check_names(source: object, keypoints: Sequence[str]) -> tuple[str, ...]:
    if not keypoints:
        raise UserError(f"{source}: the file names no keypoints")
    name, count = Counter(keypoints).most_common(1)[0]
    if count > 1:
        raise UserError(f"{source}: {count} keypoints are named {name!r}")
    return tuple(keypoints)


def checked_candidates(
    file: object, points: Floats, frame: Ints, confidence: ArrayLike = 1.0, **columns: Any
) -> Candidates:
    """`Candidates.of` for values from a `file`. A point with no confidence gets a confidence of 1."""
    if len(frame) and frame.min() < 0:
        raise UserError(f"{file}: frame {frame.min()} is negative; frames count from 0")
    limits.check_limit(file, "frames", int(frame.max(initial=0)), limits.POSE_FILE_POINTS)
    stated = np.broadcast_to(np.where(np.isnan(confidence), 1, confidence), points.shape[:2])
    if stated.min(initial=0) >= 0 and stated.max(initial=0) <= MAX_CONFIDENCE:
        return Candidates.of(points, frame=frame, confidence=stated, **columns)
    # Scores on another scale are kept as they are, until `on_unit_scale` has seen the whole file.
    identity = np.broadcast_to(columns.pop("identity", -1), len(points)).astype(np.int32)
    found = Candidates.of(points, frame=frame, identity=np.arange(len(points)), **columns)
    kept = np.where(found.confidence > 0, stated[found.identity], 0).astype(np.float32)
    return replace(found, confidence=kept, identity=identity[found.identity])


def check_one_video(file: object, videos: int) -> None:
    if videos > 1:
        raise UserError(f"{file}: it holds poses of {videos} videos; export a file for each video")


def is_placeholder(points: Floats) -> Bools:
    """Where among (..., 2) `points` a tool wrote (0, 0) or (-1, -1) to mean missing."""
    x, y = points[..., 0], points[..., 1]
    return np.asarray((x == y) & ((x == 0) | (x == -1)))
