"""What the tracking stages share: a clip's footage and options."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.core.arrays import Image
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.stage import Work
from pose_pipeline.pipeline.stages.detections import StoredDetections
from pose_pipeline.pipeline.stages.flow_fields import StoredFlow

if TYPE_CHECKING:
    from pose_pipeline.algorithms.footage import Footage

FOOTAGE_TABLES = ("frames", "flow_fields", "detections")
"""The inputs of a stage that calls `footage_of`."""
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


def footage_of(work: Work, cuts: Sequence[int] = ()) -> "Footage":
    from pose_pipeline.algorithms.footage import WINDOW, Footage

    def images() -> Iterator[Callable[[], Image]]:
        from pose_pipeline.formats.video import read_frames

        assert work.clip.video
        return (frame.rgb for frame in read_frames(work.clip.video, work.threads))

    frames, detections, flow = work.open("frames"), StoredDetections(work), StoredFlow(work.open("flow_fields"))
    frames_held = max(_FLOW_BYTES_HELD // max(flow.bytes_per_frame, 1), _SHORTEST_WINDOW)
    return Footage(
        detections.window,
        flow,
        detections.skeleton,
        np.asarray(frames.read(["time_s"])[0]),
        detections.start,
        detections.stop,
        (frames.facts["width"], frames.facts["height"]) if frames.facts["width"] else None,
        images if work.clip.video else None,
        cuts=tuple(cuts),
        window=min(frames_held, WINDOW),
        threads=max(min(work.threads, frames_held // WINDOW, _MOST_THREADS), 1),
    )
