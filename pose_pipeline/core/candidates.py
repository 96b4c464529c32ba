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
    """N candidate poses of K keypoints, as columns. Build them with `of`, which fills in defaults and sorts.

    Rows are in order of frame, then of falling score. Index them as you would an array, to select rows.

    Attributes
    ----------
    frame
        (N,) the frame number, counted from the clip's first frame.
    points
        (N, K, 2) x and y in pixels, where (0, 0) is the centre of the top-left pixel. A missing keypoint is NaN.
    confidence
        (N, K) the detector's confidence, from 0 to 1. It is 0 for a missing keypoint.
    score
        (N,) the pose's weight in Pose-NMS. It is never negative, comparable across frames, and about 1 for a sure pose.
    identity
        (N,) the index of the track name that the pose file gave it, or -1.
    pinned
        (N, K) whether a person placed the keypoint, so that it must never be moved.
    source
        (N,) the `Source` that it came from.
    network
        (N,) the member of an ensemble that it came from.

    Examples
    --------
    >>> poses = [[(0, 0), (10, 0)], [(50, 5), (np.nan, np.nan)], [(52, 5), (62, 5)]]
    >>> candidates = Candidates.of(poses, frame=[1, 0, 0])
    >>> candidates.frame.tolist(), candidates.score.tolist()
    ([0, 0, 1], [1.0, 0.5, 1.0])
    >>> candidates[candidates.rank == 0].points[:, 0].tolist()  # The first keypoint of each frame's best pose.
    [[52.0, 5.0], [0.0, 0.0]]
    """

    frame: Ints
    points: Floats
    confidence: Floats
    score: Floats
    identity: Ints
    pinned: Bools
    source: Ints
    network: Ints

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
        """Build candidates from poses in any order.

        Parameters
        ----------
        points
            (N, K, 2) x and y in pixels, with NaN for a missing keypoint.
        frame, confidence, identity, pinned, source, network
            Values for the attributes of those names. Each is broadcast to its attribute's shape.
        score
            (N,) each pose's score. The default is the mean of its confidences.

        Returns
        -------
        Candidates
            The poses that have at least one keypoint, sorted.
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
            score=per_pose(belief.sum(axis=1) / max(belief.shape[1], 1) if score is None else score, np.float32),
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
        # Complex numbers sort by their real part first. Unlike `lexsort`, this is quick where frames are in order.
        return np.stack([self.frame, -self.score], axis=1, dtype=float).view(complex)[:, 0].argsort(kind="stable")
