"""The poses that a detector or a pose file offers, any number per frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Bools, Floats, Ints


class Source(IntEnum):
    """Where a candidate came from: a detector or file, or one of the proposals made from those."""

    DETECTOR = 0
    EXTRA_PEAK = 1
    PREVIOUS_FRAME = 2
    NEXT_FRAME = 3
    MIRRORED = 4
    CENTROID = 5


@dataclass(frozen=True)
class Candidates(ArrayTable):
    """N poses of K keypoints, as columns. Build them with `of`, which fills defaults and sorts.

    Rows are in order of frame, then of falling score. A missing keypoint is NaN with confidence 0.
    """

    frame: Ints
    """(N,) counted from the clip's first frame."""
    points: Floats
    """(N, K, 2) x and y in pixels; (0, 0) is the centre of the top-left pixel."""
    confidence: Floats
    """(N, K) from 0 to 1."""
    score: Floats
    """(N,) the pose's weight in Pose-NMS: never negative, comparable across frames, and about 1 for a sure pose."""
    identity: Ints
    """(N,) index of the track name that the file gave it, or -1."""
    pinned: Bools
    """(N, K) placed by a person, and so never to be moved."""
    source: Ints
    """(N,) a `Source`."""
    network: Ints
    """(N,) which member of an ensemble it came from."""

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        *,
        frame: ArrayLike = 0,
        confidence: ArrayLike = 1.0,
        score: ArrayLike | None = None,
        identity: ArrayLike = -1,
        pinned: ArrayLike = False,
        source: ArrayLike = Source.DETECTOR,
        network: ArrayLike = 0,
    ) -> "Candidates":
        """Candidates from (N, K, 2) points. The rest broadcast; `score` defaults to the mean confidence.

        Poses without a single keypoint are dropped.
        """
        positions = np.array(points, dtype=np.float32)
        if positions.ndim != 3 or positions.shape[2] != 2:
            raise ValueError(f"points must have the shape (poses, keypoints, 2), not {positions.shape}")
        seen: Any = np.isfinite(positions[..., 0]) & np.isfinite(positions[..., 1])
        positions[~seen] = np.nan
        belief = np.where(seen, np.clip(np.asarray(confidence, np.float32), 0, 1), np.float32(0))

        def per_pose(values: ArrayLike, dtype: type) -> Any:
            return np.broadcast_to(np.asarray(values, dtype), len(positions))

        unsorted = cls(
            frame=per_pose(frame, np.int64),
            points=positions,
            confidence=belief,
            score=per_pose(belief.mean(axis=1) if score is None else score, np.float32),
            identity=per_pose(identity, np.int32),
            pinned=seen & np.asarray(pinned, bool),
            source=per_pose(source, np.int8),
            network=per_pose(network, np.int16),
        )
        if np.isnan(belief).any() or not (unsorted.score >= 0).all():
            raise ValueError("scores must not be negative, and neither scores nor confidences may be NaN")
        order = unsorted._order()
        return unsorted[order[seen.any(axis=1)[order]]]

    @classmethod
    def empty(cls, keypoint_count: int) -> "Candidates":
        return cls.of(np.empty((0, keypoint_count, 2)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        joined = super().concatenate(parts)
        return joined[joined._order()]

    def between(self, start: int, stop: int) -> "Candidates":
        """Return the candidates of frames `start` up to, but not including, `stop`."""
        return self[slice(*np.searchsorted(self.frame, [start, stop]))]

    def offsets(self, start: int, stop: int) -> Ints:
        """(stop - start + 1,) row numbers: frame `start + t` has rows `offsets[t]` to `offsets[t + 1]`."""
        return np.searchsorted(self.frame, np.arange(start, stop + 1))

    @property
    def rank(self) -> Ints:
        """(N,) each candidate's place in its frame; 0 scores best."""
        return np.arange(len(self)) - np.searchsorted(self.frame, self.frame)

    def _order(self) -> Ints:
        return np.lexsort((-self.score, self.frame))
