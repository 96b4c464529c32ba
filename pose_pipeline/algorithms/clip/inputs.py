"""A clip's candidates, flow and images, which tracking reads a window at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pose_pipeline.algorithms.clip.pauses import frame_durations
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import Result, map_ahead

WINDOW = 1024
"""The most frames in one window, not counting its margins."""


@dataclass(frozen=True)
class ClipInputs:
    candidates: Callable[[int, int], tuple[Candidates, Ints]]
    """Returns the candidates of frames `start` up to `stop`, and each one's number within its frame."""
    flow: FlowSource
    skeleton: Skeleton
    time_s: Floats
    """The time of every frame of the clip, in seconds."""
    start: int
    stop: int
    """Frames `start` up to `stop` are tracked."""
    image_size: tuple[int, int] | None = None
    """The width and height of a frame, in pixels."""
    images: Callable[[], Iterable[Callable[[], Image]]] | None = None
    """Starts reading the video, and yields for each frame a function that converts it to an image."""
    window: int = WINDOW
    cuts: tuple[int, ...] = ()
    """Frames at which a person renamed tracks, or a pause ended. No window or margin reaches across one."""
    threads: int = 1
    """How many windows may be worked on at once."""

    @classmethod
    def of(cls, candidates: Candidates, skeleton: Skeleton, flow: FlowFields, time_s: Floats) -> "ClipInputs":
        """Wrap a clip that is held in memory."""

        def numbered(start: int, stop: int) -> tuple[Candidates, Ints]:
            return (found := candidates.between(start, stop)), found.rank

        size = int(flow.steps.shape[2] * flow.cell_px), int(flow.steps.shape[1] * flow.cell_px)
        return cls(numbered, flow, skeleton, time_s, 0, len(time_s), size if len(flow) else None)

    def windows(self) -> Iterator[tuple[int, int]]:
        """Split the clip into windows of equal length, so that the last is not too short to estimate from."""
        edges = [self.start]
        for start, stop in pairwise(self._parts):
            edges += np.linspace(start, stop, -(-(stop - start) // self.window) + 1).astype(int).tolist()[1:]
        return pairwise(edges)

    def each_window(self, solve: Callable[[int, int], Result]) -> Iterator[Result]:
        """`solve(start, stop)` for each window, in order."""
        return map_ahead(lambda window: solve(*window), self.windows(), self.threads)

    def widened(self, start: int, stop: int, margin: int) -> tuple[int, int]:
        part = bisect_right(self._parts, start)
        return max(start - margin, self._parts[part - 1]), min(stop + margin, self._parts[part])

    @property
    def _parts(self) -> list[int]:
        return sorted({self.start, self.stop, *(cut for cut in self.cuts if self.start < cut < self.stop)})

    def frames_in(self, seconds: float) -> int:
        return int(np.ceil(seconds / self._period_s - 1e-6))

    @cached_property
    def _period_s(self) -> float:
        return float(frame_durations(self.time_s, 1.0)[0][-1])
