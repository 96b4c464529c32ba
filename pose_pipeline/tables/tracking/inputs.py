"""What the tracking stages start from: a clip's stored tables as `ClipInputs`, and its options."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.core.arrays import Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.engine.stage import Work
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.detections import SOURCES
from pose_pipeline.tables.ingest.detections import TABLE as DETECTIONS
from pose_pipeline.tables.ingest.frames import resumes
from pose_pipeline.tables.ingest.stored_flow import StoredFlow
from pose_pipeline.tables.keypoint_rows import StoredPoses

if TYPE_CHECKING:
    from pose_pipeline.algorithms.clip.inputs import ClipInputs

INPUT_TABLES = ("frames", "flow_fields", "detections")
"""The inputs of a stage that calls `inputs_of`."""
_FLOW_BYTES_HELD, _SHORTEST_WINDOW = 200 * 2**20, 128
"""Each thread holds a window of flow, so large frames get fewer threads, and the largest get shorter windows."""
_MOST_THREADS = 3
"""More would mostly wait for the interpreter's lock."""


def options_of(clip: Clip) -> TrackingOptions:
    options = TrackingOptions(**clip.settings.tracking.model_dump(exclude_none=True))
    return replace(options, count=clip.metadata.count or options.count)


def chosen(clip: Clip, *names: str) -> dict[str, Any]:
    """Some of the options, as a stage's settings."""
    options = options_of(clip)
    return {f"tracking.{name}": getattr(options, name) for name in names}


def inputs_of(work: Work, cuts: Sequence[int] = ()) -> "ClipInputs":
    from pose_pipeline.algorithms.clip.inputs import WINDOW, ClipInputs

    def images() -> Iterator[Callable[[], Image]]:
        from pose_pipeline.formats.video import read_frames

        assert work.clip.video
        return (frame.rgb for frame in read_frames(work.clip.video, work.threads))

    frames, detections, flow = work.open("frames"), _StoredDetections(work), StoredFlow(work.open("flow_fields"))
    frames_held = max(_FLOW_BYTES_HELD // max(flow.bytes_per_frame, 1), _SHORTEST_WINDOW)
    time_s = np.asarray(frames.read(["time_s"])[0])
    after_pauses = np.flatnonzero(resumes(frames))
    return ClipInputs(
        detections.window,
        flow,
        detections.skeleton,
        time_s,
        detections.start,
        detections.stop,
        (frames.facts["width"], frames.facts["height"]) if frames.facts["width"] else None,
        images if work.clip.video else None,
        cuts=(*cuts, *after_pauses.tolist()),
        window=min(frames_held, WINDOW),
        threads=max(min(work.threads, frames_held // WINDOW, _MOST_THREADS), 1),
    )


class _StoredDetections:
    """A clip's candidates inside its analysed frames and its arena, a window at a time.

    A stage that uses it has `frames` and `detections` among its inputs, and `arena` among its settings.
    """

    def __init__(self, work: Work) -> None:
        self._stored = work.open("detections")
        self._arena = work.clip.settings.arena
        self.start, self.stop = work.open("frames").facts["analysed"]
        self.skeleton = Skeleton.from_json(self._stored.facts["skeleton"])
        self.track_names: tuple[str, ...] = tuple(self._stored.facts["track_names"])

    def window(self, start: int, stop: int) -> tuple[Candidates, Ints]:
        """The candidates of frames `start` up to `stop`, and each one's `candidate` number in the table."""
        span = max(start, self.start), min(stop, self.stop)
        rows = StoredPoses(self._stored, *span, self.skeleton.keypoints, DETECTIONS.schema.names, by="candidate")
        candidates = Candidates(
            frame=rows.frame,
            points=rows.points(),
            confidence=rows.spread("confidence", np.float32(0)),
            score=rows.each("score"),
            identity=rows.each("imported_track", self.track_names),
            pinned=rows.spread("pinned", False),
            source=rows.each("source", SOURCES).astype(np.int8),
            network=rows.each("network"),
        )
        inside = self._arena.contains(np.nanmedian(candidates.points, axis=1)) if self._arena else slice(None)
        return candidates[inside], rows.each("candidate")[inside]
