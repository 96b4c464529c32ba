"""A clip's final poses, in the form that every export takes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses.pose_file import IMAGE_SIDES_NOTE

SOFTWARE = "pose-pipeline"
ORIGINS = ("detected", "repaired", "filled")


@dataclass(frozen=True)
class PoseWindow:
    """The N poses of some consecutive frames, in order of frame and then of track."""

    frames: range
    frame: Ints
    track: Ints
    """(N,) index into the clip's `track_names`."""
    points: NDArray[np.float32]
    """(N, K, 2); NaN where a point is missing."""
    confidence: NDArray[np.float32]
    """(N, K); 0 where a point is missing."""
    origin: Ints
    """(N, K) index into `ORIGINS`; -1 where a point is missing."""

    @property
    def score(self) -> Floats:
        return self.confidence.mean(axis=1)

    def dense(self, track_count: int) -> Floats:
        """(frames, tracks, K, 3) x, y and confidence, all NaN where a point is missing."""
        values = np.full((len(self.frames), track_count, self.points.shape[1], 3), np.nan, np.float32)
        confidence = np.where(self.origin >= 0, self.confidence, np.nan)
        values[self.frame - self.frames.start, self.track] = np.dstack([self.points, confidence])
        return values


@dataclass(frozen=True)
class ClipPoses:
    name: str
    """The recording's path within its study."""
    video: list[str]
    """Where the recording is: one video, or each image of a folder. It is empty if that is not known."""
    size: tuple[int, int] | None
    fps: float
    time_s: Floats
    """(frames,)"""
    skeleton: Skeleton
    track_names: tuple[str, ...]
    read_tracks: Callable[[tuple[str, ...]], Iterator[PoseWindow]]
    metadata_of: Callable[[str], Mapping[str, str]] = lambda track: {}
    """What the study's metadata says of a track, by column."""

    def windows(self) -> Iterator[PoseWindow]:
        """The poses of its tracks through every frame, a window at a time."""
        return self.read_tracks(self.track_names)

    @property
    def description(self) -> str:
        sides = f" {IMAGE_SIDES_NOTE}" if self.skeleton.sides == "image" else ""
        return f"Poses in {self.name}, tracked by {SOFTWARE}.{sides}"
