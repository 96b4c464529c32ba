"""Poses are arrays in the algorithms, and a row for each keypoint in the tables. This turns one into the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.algorithms.clip.tracks import Rows
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import named, numbered


class KeypointRows:
    """Poses as a table's rows: one for each keypoint that is there."""

    def __init__(self, poses: Rows | Candidates) -> None:
        self._poses = poses
        self.pose, self.keypoint = np.nonzero(np.isfinite(poses.points[..., 0]))

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """A column from (N,) or (N, K) values."""
        return values[self.pose] if values.ndim == 1 else values[self.pose, self.keypoint]

    def columns(self, keypoints: Sequence[str], track_names: Sequence[str] = ()) -> dict[str, Any]:
        """Return the columns that all pose tables share, with `track` if the poses have tracks."""
        poses = self._poses
        return {
            "frame": self.of(poses.frame),
            "keypoint": named(self.keypoint, keypoints),
            "x": self.of(poses.points[..., 0]),
            "y": self.of(poses.points[..., 1]),
            "confidence": self.of(poses.confidence),
        } | ({"track": named(self.of(poses.track), track_names)} if isinstance(poses, Rows) else {})


class StoredPoses:
    """The reverse of `KeypointRows`: some `columns` of frames `start` up to `stop`, as arrays over N poses.

    A frame's poses are told apart by `track`, as an index into the table's `track_names`, or else `by` a number.
    """

    def __init__(
        self, stored: StoredTable, start: int, stop: int, keypoints: Sequence[str], columns: Sequence[str],
        keypoint_column: str = "keypoint", by: str = "track",
    ) -> None:  # fmt: skip
        self._rows = rows = stored.between(start, stop, [by, keypoint_column, *columns])
        frame = np.asarray(rows["frame"])
        track = numbered(rows[by], stored.facts["track_names"]) if by == "track" else np.asarray(rows[by])
        begins = (np.diff(frame, prepend=-1) != 0) | (np.diff(track, prepend=-1) != 0)
        self.frame, self.track = frame[begins].astype(np.int64), track[begins]
        self._first_rows = np.flatnonzero(begins)
        self._cell = np.cumsum(begins) - 1, numbered(rows[keypoint_column], keypoints)
        self._shape = len(self.frame), len(keypoints)

    def each(self, column: str, names: Sequence[str] | None = None) -> NDArray[Any]:
        """(N,) a column that is the same for all of a pose's keypoints; text as indices into `names`."""
        values = self._rows[column].take(self._first_rows)
        return np.array(values) if names is None else numbered(values, names)

    def spread(self, column: str, missing: Any, names: Sequence[str] | None = None) -> NDArray[Any]:
        """(N, K) a column, of the type of `missing`; text as indices into `names`."""
        values = np.full(self._shape, missing)
        values[self._cell] = np.asarray(self._rows[column]) if names is None else numbered(self._rows[column], names)
        return values

    def points(self, x: str = "x", y: str = "y") -> NDArray[np.float32]:
        """(N, K, 2), NaN where a keypoint has no row."""
        return np.stack([self.spread(x, np.float32("nan")), self.spread(y, np.float32("nan"))], axis=-1)
