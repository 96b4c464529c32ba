"""A recording's candidates, of any length."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.formats.spool import Spool


class PoseSeries:
    """Candidates that are added in `blocks` of any order, kept in a spool and read back by frame.

    They come back sorted as one `Candidates` would be. Errors name the `source`.
    """

    def __init__(self, source: object, keypoint_count: int, blocks: Iterable[Candidates] = ()) -> None:
        self._source, self._keypoint_count, self._spool = source, keypoint_count, Spool()
        self.confidence_range = 0.0, 0.0
        for block in blocks:
            self.add(block)

    def add(self, block: Candidates) -> None:
        points = (len(self) + len(block)) * self._keypoint_count
        limits.check_limit(self._source, "points", points, limits.POSE_FILE_POINTS)
        self._spool.add(vars(self._within_frame_limit(block)))
        low, high = self.confidence_range
        self.confidence_range = float(block.confidence.min(initial=low)), float(block.confidence.max(initial=high))

    def mapped(self, change: Callable[[Candidates], Candidates], keypoint_count: int | None = None) -> "PoseSeries":
        """A new series of what `change` makes of each window."""
        count = self._keypoint_count if keypoint_count is None else keypoint_count
        return PoseSeries(self._source, count, map(change, self.windows()))

    def __len__(self) -> int:
        return self._spool.row_count

    @property
    def last_frame(self) -> int:
        """The last frame that has a pose; -1 if there is none."""
        return self._spool.last_frame

    def between(self, start: int, stop: int) -> Candidates:
        """The candidates in frames `start` up to, but not including, `stop`."""
        if not (columns := self._spool.joined(start, stop)):
            return Candidates.empty(self._keypoint_count)
        candidates = Candidates(**columns)
        frame_step, score_step = np.diff(candidates.frame), np.diff(candidates.score)
        if ((frame_step < 0) | (frame_step == 0) & (score_step > 0)).any():  # Blocks overlap, so this sorts them.
            candidates = Candidates.concatenate([candidates])
        return self._within_frame_limit(candidates)

    def windows(self) -> Iterator[Candidates]:
        """All the candidates in order, a few whole frames at a time."""
        return (self.between(start, stop) for start, stop in spans([self]))

    def every(self, step: int) -> Candidates:
        """Every `step`th candidate, starting with the first."""
        parts, passed = [Candidates.empty(self._keypoint_count)], 0
        for window in self.windows():
            parts.append(window[np.arange(-passed % step, len(window), step)])
            passed += len(window)
        return Candidates.concatenate(parts)

    def _within_frame_limit(self, candidates: Candidates) -> Candidates:
        crowd = int(candidates.rank.max(initial=0)) + 1
        limits.check_limit(self._source, "poses in one frame", crowd, limits.CANDIDATES_PER_FRAME)
        return candidates


def spans(several: Iterable[PoseSeries]) -> Iterator[tuple[int, int]]:
    """Consecutive [start, stop) frames that cover every series, with at most about a megabyte of each."""
    return pairwise(sorted({bound for series in several for bound in series._spool.window_bounds()}))
