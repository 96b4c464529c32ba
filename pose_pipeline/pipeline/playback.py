"""A clip's video during one update. Decoding is the dearest thing a clip needs, so one pass serves two tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.progress import Progress

if TYPE_CHECKING:
    from pose_pipeline.formats.video import Frame

_FRAMES_PER_REPORT = 64


@dataclass(frozen=True)
class Timeline:
    """What a recording says of its own frames."""

    time_s: Floats
    """(frames,) by the file's clock; NaN if it has none."""
    width: int | None
    height: int | None
    nominal_fps: float | None


class Playback:
    def __init__(self) -> None:
        self._timelines: dict[Path, Timeline] = {}

    def frames(self, video: Path, activity: str, progress: Progress) -> Iterator["Frame"]:
        """Every frame. Whoever reads them to the end leaves the `timeline` behind."""
        from pose_pipeline.formats.video import read_frames

        times = []
        for frame in read_frames(video):
            times.append(frame.time_s)
            if len(times) % _FRAMES_PER_REPORT == 0:
                progress(activity, len(times), frame.nominal_count)
            yield frame
        self._timelines[video] = Timeline(np.array(times, float), frame.width, frame.height, frame.nominal_fps)

    def timeline(self, video: Path, progress: Progress) -> Timeline:
        if video not in self._timelines:
            for _ in self.frames(video, "frames", progress):
                pass
        return self._timelines[video]
