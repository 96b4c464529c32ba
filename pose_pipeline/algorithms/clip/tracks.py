"""The rows of poses that each tracking step gives, each assigned to a track."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates


@dataclass(frozen=True)
class Rows(ArrayTable):
    """N rows, one for each track in each frame where it is present, in order of frame and then of track."""

    frame: Ints
    track: Ints
    points: Floats
    """(N, K, 2) pixels; NaN where a keypoint is missing."""
    confidence: Floats
    """(N, K) the detector's confidence, from 0 to 1."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return super().concatenate(parts).sorted()

    def sorted(self) -> Self:
        return self[np.lexsort((self.track, self.frame))]

    def between(self, start: int, stop: int) -> Self:
        return self[slice(*np.searchsorted(self.frame, [start, stop]))]

    def by_track(self) -> list[Ints]:
        """Each track's row numbers, in order of frame."""
        order = np.argsort(self.track, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.track[order])) + 1) if len(self) else []

    def span(self, rows: Ints, *columns: NDArray[Any]) -> list[NDArray[Any]]:
        """Return every frame from a track's first row to its last, and each column over them, with NaN or 0 in gaps."""
        frame = self.frame[rows]
        spread = [np.arange(frame[0], frame[-1] + 1)]
        for column in columns:
            spread.append(np.full((len(spread[0]), *column.shape[1:]), np.nan if column.ndim == 3 else 0, column.dtype))
            spread[-1][frame - frame[0]] = column[rows]
        return spread

    def dense(self, frame_count: int) -> Floats:
        """(frames, tracks, K, 2) points, NaN where a track is absent. It is meant for short clips."""
        points = np.full((frame_count, self.track.max(initial=-1) + 1, *self.points.shape[1:]), np.nan, np.float32)
        points[self.frame, self.track] = self.points
        return points

    def as_candidates(self, score: Floats | None = None) -> Candidates:
        """The rows with their tracks as identities, as the accuracy measures take them."""
        points, confidence = self.points, self.confidence
        return Candidates.of(points, frame=self.frame, confidence=confidence, identity=self.track, score=score)


@dataclass(frozen=True)
class Trajectories(Rows):
    """The result of Pose-NMS. Each row is the centroid of a cluster of candidates."""

    support: Floats
    """(N,) the summed score of the candidates that the row stands for; 0 where it only bridges a gap."""
    score: Floats
    """(N,) the highest score among those candidates."""
    identity: Ints
    """(N,) the best candidate's `identity`, or -1."""
    pinned: Bools
    """(N,) whether a person placed a point of any candidate in the cluster."""
    rival: Ints
    """(N,) another track that the row could well have continued, or -1."""

    @classmethod
    def of(cls, candidates: Candidates) -> Self:
        """Make each candidate a track of its own."""
        each, rows, pinned = candidates, np.arange(len(candidates)), np.any(candidates.pinned, axis=1)
        poses = each.frame, rows, each.points, each.confidence
        return cls(*poses, each.score, each.score, each.identity, pinned, np.full_like(rows, -1))

    @property
    def track_scores(self) -> Floats:
        """(tracks,) each track's summed support."""
        return np.bincount(self.track, self.support).astype(float)

    @property
    def spans(self) -> Ints:
        """(tracks, 2) each track's first and last frame."""
        return np.array([self.frame[rows[[0, -1]]] for rows in self.by_track()], int).reshape(-1, 2)


@dataclass(frozen=True)
class Detected(Rows):
    """Each track's own detections, one for each keypoint, ready for smoothing."""

    swapped: Bools
    """(N, K) whether the detector gave the point to the mirror keypoint."""
    pinned: Bools
    """(N, K) whether a person placed the point."""


@dataclass(frozen=True)
class Limbs(Rows):
    """The chosen limbs. Limb k ends at keypoint k, which `points` holds; the root's starts there too."""

    starts: Floats
    """(N, K, 2) the limb's own copy of its parent joint."""
    source: Ints
    """(N, K) the `Source` of the candidate that it came from."""
    candidate: Ints
    """(N, K) the number of the detection behind that candidate; -1 for a centroid."""
    cost: Floats
    """(N, K) what the limb adds to the cost of its path."""
    detected: Floats
    """(N, K, 2) the mean of the detections that agree with the chosen point. `confidence` refers to this."""
    swapped: Bools
    pinned: Bools

    @property
    def detections(self) -> Detected:
        return Detected(self.frame, self.track, self.detected, self.confidence, self.swapped, self.pinned)

    @classmethod
    def empty(cls, keypoint_count: int) -> Self:
        none = Candidates.empty(keypoint_count)
        xy, value, flag, number = none.points, none.confidence, none.pinned, none.pinned.astype(np.int8)
        return cls(none.frame, none.frame, xy, value, xy, number, number, value, xy, flag, flag)


class Origin(IntEnum):
    """How a final keypoint was obtained."""

    DETECTED = 0
    REPAIRED = 1
    FILLED = 2


@dataclass(frozen=True)
class Poses(Rows):
    """The final poses."""

    origin: Ints
    """(N, K) an `Origin`."""
    doubt: Floats
    """(N, K) the chance that the point is over a quarter of the body's size from the truth."""

    @classmethod
    def empty(cls, keypoint_count: int) -> Self:
        none = Candidates.empty(keypoint_count)
        return cls(none.frame, none.frame, none.points, none.confidence, none.pinned.astype(np.int8), none.confidence)


SomeRows = TypeVar("SomeRows", bound=Rows)
RowSource = Callable[[int, int], SomeRows]
"""Gives the rows of frames `start` up to `stop`."""
