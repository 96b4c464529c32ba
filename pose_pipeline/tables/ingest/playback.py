"""Decoding a clip's video once per update: the pass that computes the flow also records each frame's time.

That pass gathers the silhouette detector's samples too.
"""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.engine.stage import Work
from pose_pipeline.tables.ingest.silhouettes import Sampler, uses_silhouettes

if TYPE_CHECKING:
    from pose_pipeline.formats.video import Frame

_FRAMES_PER_REPORT = 64


def play(work: Work, activity: str) -> Iterator["Frame"]:
    from pose_pipeline.formats.video import read_frames

    assert work.clip.video
    times, sampler = list[float | None](), Sampler(work.clip) if uses_silhouettes(work.clip) else None
    for frame in read_frames(work.clip.video):
        if sampler:
            sampler.offer(len(times), frame)
        times.append(frame.time_s)
        if len(times) % _FRAMES_PER_REPORT == 1:
            work.progress(activity, len(times), frame.nominal_count)
        yield frame
    header = {
        "width": frame.width,
        "height": frame.height,
        "nominal_fps": frame.nominal_fps,
        "pixel_aspect": frame.pixel_aspect,
    }
    work.shared.update(timeline=(np.array(times, float), header), sampler=sampler)


def timeline(work: Work) -> tuple[Floats, dict[str, Any]]:
    """Each frame's time by the file's clock, NaN if it has none; and the facts of the file's header."""
    if "timeline" not in work.shared:
        deque(play(work, "frames"), maxlen=0)
    return work.shared["timeline"]
