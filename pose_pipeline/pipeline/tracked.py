"""What the tracking stages share: a clip's footage and options, and tracks as rows of keypoints."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.tracks import Rows
from pose_pipeline.core.arrays import Image
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import named, numbered
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.stage import Work
from pose_pipeline.pipeline.stages.detections import StoredDetections
from pose_pipeline.pipeline.stages.flow_fields import StoredFlow

if TYPE_CHECKING:
    from pose_pipeline.algorithms.footage import Footage

FOOTAGE_TABLES = ("frames", "flow_fields", "detections")
"""The inputs of a stage that calls `footage_of`."""


def options_of(clip: Clip) -> TrackingOptions:
    options = TrackingOptions(**clip.settings.tracking.model_dump(exclude_none=True))
    return replace(options, count=clip.metadata.count or options.count)


def chosen(clip: Clip, *names: str) -> dict[str, Any]:
    """Some of the options, as a stage's settings."""
    options = options_of(clip)
    return {f"tracking.{name}": getattr(options, name) for name in names}


def footage_of(work: Work, cuts: Sequence[int] = ()) -> "Footage":
    from pose_pipeline.algorithms.footage import Footage

    def images() -> Iterator[Callable[[], Image]]:
        from pose_pipeline.formats.video import read_frames

        assert work.clip.video
        return (frame.rgb for frame in read_frames(work.clip.video))

    frames, detections = work.open("frames"), StoredDetections(work)
    return Footage(
        detections.numbered_window,
        StoredFlow(work.open("flow_fields")),
        detections.skeleton,
        np.asarray(frames.read(["time_s"])[0]),
        detections.start,
        detections.stop,
        (frames.facts["width"], frames.facts["height"]) if frames.facts["width"] else None,
        images if work.clip.video else None,
        cuts=tuple(cuts),
    )


class KeypointRows:
    """Tracks as a table's rows: one for each keypoint that is there."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.pose, self.keypoint = np.nonzero(np.isfinite(rows.points[..., 0]))

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """A column from (N,) or (N, K) values."""
        return values[self.pose] if values.ndim == 1 else values[self.pose, self.keypoint]

    def columns(self, track_names: Sequence[str], keypoints: Sequence[str]) -> dict[str, Any]:
        rows = self._rows
        return {
            "frame": self.of(rows.frame),
            "track": named(self.of(rows.track), track_names),
            "keypoint": named(self.keypoint, keypoints),
            "x": self.of(rows.points[..., 0]),
            "y": self.of(rows.points[..., 1]),
            "confidence": self.of(rows.confidence),
        }


class StoredPoses:
    """The reverse of `KeypointRows`, for some frames of a table whose facts hold its `track_names`."""

    def __init__(
        self, stored: StoredTable, start: int, stop: int, keypoints: Sequence[str], columns: Sequence[str],
        keypoint_column: str = "keypoint",
    ) -> None:  # fmt: skip
        self.table = stored.between(start, stop, ["track", keypoint_column, *columns])
        frame, track = np.asarray(self.table["frame"]), numbered(self.table["track"], stored.facts["track_names"])
        begins = (np.diff(frame, prepend=-1) != 0) | (np.diff(track, prepend=-1) != 0)
        self.frame, self.track, self.first_row = frame[begins].astype(np.int64), track[begins], np.flatnonzero(begins)
        self._cell = np.cumsum(begins) - 1, numbered(self.table[keypoint_column], keypoints)
        self._shape = len(self.frame), len(keypoints)

    def spread(self, column: str, missing: Any, names: Sequence[str] | None = None) -> NDArray[Any]:
        """(N, K) a column, of the type of `missing`; text as indices into `names`."""
        values = np.full(self._shape, missing)
        values[self._cell] = np.asarray(self.table[column]) if names is None else numbered(self.table[column], names)
        return values

    def points(self, x: str = "x", y: str = "y") -> NDArray[np.float32]:
        return np.stack([self.spread(x, np.float32("nan")), self.spread(y, np.float32("nan"))], axis=-1)
