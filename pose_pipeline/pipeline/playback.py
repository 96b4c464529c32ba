"""A clip's video during one update. Decoding is dear, so the pass that makes the flow also notes each frame's time."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.progress import Progress

if TYPE_CHECKING:
    from pose_pipeline.formats.video import Frame

_FRAMES_PER_REPORT = 64

Timeline = tuple[Floats, dict[str, Any]]
"""Each frame's time by the file's clock, NaN if it has none; and the `width`, `height` and `nominal_fps`."""


class Playback:
    def __init__(self) -> None:
        self._timeline: Timeline | None = None

    def frames(self, video: Path, activity: str, progress: Progress) -> Iterator["Frame"]:
        from pose_pipeline.formats.video import read_frames

        times = []
        for frame in read_frames(video):
            times.append(frame.time_s)
            if len(times) % _FRAMES_PER_REPORT == 1:
                progress(activity, len(times), frame.nominal_count)
            yield frame
        header = {"width": frame.width, "height": frame.height, "nominal_fps": frame.nominal_fps}
        self._timeline = np.array(times, float), header

    def timeline(self, video: Path, progress: Progress) -> Timeline:
        """It decodes the video only if nobody has yet read its `frames` to the end."""
        if self._timeline is None:
            deque(self.frames(video, "frames", progress), maxlen=0)
        assert self._timeline
        return self._timeline
