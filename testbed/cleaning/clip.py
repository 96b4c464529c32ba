"""The types that data sets, methods and measures share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

Split = Literal["train", "test", ""]
Figures = dict[str, float]


class Moment(NamedTuple):
    """A run of frames that a method asks a person to look at. `end` is its last frame."""

    start: int
    end: int


@dataclass(frozen=True)
class Tracks:
    """A method's result for one clip, or the clip's input."""

    points: Floats
    """(frames, tracks, K, 2) pixels, with NaN where a point is missing."""
    confidence: Floats | None = None
    """(frames, tracks, K), which only the input has."""
    origin: Ints | None = None
    """(frames, tracks, K) each point's `Origin`, where the method says it."""
    moments: Sequence[Moment] | None = None
    """The doubtful moments, most doubtful first, where the method lists them."""

    @classmethod
    def of(cls, poses: Candidates, frame_count: int, track: Ints | None = None) -> "Tracks":
        """Spread poses over their identities, or over the given `track` of each."""
        names, column = np.unique(poses.identity if track is None else track, return_inverse=True)
        points = np.full((frame_count, max(len(names), 1), *poses.points.shape[1:]), np.nan, np.float32)
        confidence = np.zeros(points.shape[:-1], np.float32)
        points[poses.frame, column], confidence[poses.frame, column] = poses.points, poses.confidence
        return cls(points, confidence)

    def as_candidates(self) -> Candidates:
        return from_dense(self.points)


@dataclass(frozen=True)
class Truth:
    points: Floats
    """(frames, subjects, K, 2) pixels, for the clip's keypoints. It is NaN where the truth does not know a point."""
    tolerance_px: Floats | float
    """A point farther away than this is wrong. It is one number, or (frames, subjects, 1)."""
    least_confidence: float = 0.0
    """The input counts as giving a point if its confidence is at least this."""
    by_frame: bool = False
    """Whether tracks are matched to subjects in each frame, because the set scores identities separately."""
    x_only: bool = False
    """Whether only x is known, as from a mirror. The y of `points` then serves only for drawing."""


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    candidates: Candidates
    skeleton: Skeleton
    """The skeleton as the pose file or the detector states it, which is often without edges."""
    fps: float
    given: Tracks
    """The input arranged with the right identities. It is the method `input`, and what the filters receive."""
    truth: Truth | None = None
    video: Path | None = None
    image_size: tuple[int, int] | None = None
    count: int | None = None
    """The number of subjects, where a user is taken to state it."""
    split: Split = ""
    fitting: bool = True
    """Whether the clip belongs to the fixed subset for fitting parameters. No test clip does."""
    faults: Sequence[Bools] = field(default=(), repr=False)
    """For each injected swap or flip, the (frames, K) points that it touched."""

    @property
    def frame_count(self) -> int:
        return len(self.given.points)


def no_figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    return {}


@dataclass(frozen=True)
class DataSet:
    name: str
    clips: Callable[[], Sequence[Clip]]
    figures: Callable[[Sequence[Clip], Sequence[Tracks]], Figures] = no_figures
    """Gives the set's own figures. The core measures are added for every set whose clips have a truth."""
    norfair: tuple[str, tuple[float, ...]] | None = None
    """The distance and thresholds to try. A set that has them reports the figure `identity errors`."""
    filters: bool = True
    """Whether the filters take part. They do not in a set that is only about identities."""
    quick: bool = True
    """Whether the set is run when no set is named."""


def single_subject(candidates: Candidates, frame_count: int) -> Tracks:
    """Return each frame's best pose as one track."""
    best = candidates[candidates.rank == 0]
    return Tracks.of(best, frame_count, np.zeros(len(best), int))
