"""A clip as tracking reads it, a window at a time, and the scales that it measures on the way."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pose_pipeline.algorithms.geometry import (
    centres,
    extents,
    has_points,
    known_quantile,
    lengths,
    pairs_by_frame,
    pose_distances,
)
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import Result, map_ahead

WINDOW = 1024
"""Frames held at once, besides margins."""
FRAMES_SAMPLED = 512
CANDIDATES_SAMPLED = 32


@dataclass(frozen=True)
class Footage:
    candidates: Callable[[int, int], tuple[Candidates, Ints]]
    """Those of frames `start` up to `stop`, and the number by which each is known in its frame."""
    flow: FlowSource
    skeleton: Skeleton
    time_s: Floats
    """Of every frame of the clip."""
    start: int
    stop: int
    """The frames to track."""
    image_size: tuple[int, int] | None = None
    """Width and height."""
    images: Callable[[], Iterable[Callable[[], Image]]] | None = None
    """Starts reading the frames; each is converted only if it is called."""
    window: int = WINDOW
    cuts: tuple[int, ...] = ()
    """Frames at which a person renamed tracks. No window or margin reaches across one."""
    threads: int = 1
    """How many windows may be worked on at once."""

    @classmethod
    def of(cls, candidates: Candidates, skeleton: Skeleton, flow: FlowFields, time_s: Floats) -> "Footage":
        """A clip that is held in memory."""

        def numbered(start: int, stop: int) -> tuple[Candidates, Ints]:
            return (found := candidates.between(start, stop)), found.rank

        size = int(flow.steps.shape[2] * flow.cell_px), int(flow.steps.shape[1] * flow.cell_px)
        return cls(numbered, flow, skeleton, time_s, 0, len(time_s), size if len(flow) else None)

    def windows(self) -> Iterator[tuple[int, int]]:
        """Runs of frames of equal length, so that the last is not too short to estimate anything from."""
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
        period = float(self.time_s[-1] - self.time_s[0]) / (len(self.time_s) - 1) if len(self.time_s) > 1 else 1.0
        return int(np.ceil(seconds / period))


@dataclass(frozen=True)
class Scales:
    """What is usual in a clip."""

    size_px: float
    """The diagonal of the box around a subject."""
    sure_score: float
    """The score of a subject in plain view."""
    least_confidence: float
    """Below this, the detector does not believe its own point."""
    n_best: bool
    """Whether a detector gives many candidates for each subject."""
    widest_px: float = 1e9
    """Keypoints farther apart than this are not on one body."""
    networks: int = 1
    """The members of the ensemble."""

    def sizes(self, points: Floats) -> Floats:
        """(N,) each pose's own size, kept near the usual one, since a pose may be partial or wrong."""
        return np.clip(extents(points), 0.7 * self.size_px, 2 * self.size_px)

    def parted(self, candidates: Candidates) -> Candidates:
        """The candidates, with keypoints that are far from the rest of their pose as a candidate of their own.

        A detector that groups keypoints sometimes joins one subject's head to another's body.
        """
        rows = np.flatnonzero(extents(self.believed(candidates).points) > self.widest_px)
        if not len(rows):
            return candidates
        wide = candidates[rows]
        offset = lengths(wide.points - known_quantile(wide.points, 0.5, axis=1)[:, None])
        anchor = wide.points[np.arange(len(wide)), np.nanargmin(offset, axis=1)]
        far = lengths(wide.points - anchor[:, None]) > self.widest_px / 2
        halves = [candidates[np.delete(np.arange(len(candidates)), rows)]]
        for own in (~far, far):
            share = (wide.confidence * own).sum(axis=1) / np.maximum(wide.confidence.sum(axis=1), 1e-6)
            points = np.where(own[..., None], wide.points, np.float32(np.nan))
            half = replace(wide, points=points, confidence=wide.confidence * own, pinned=wide.pinned & own)
            halves.append(replace(half, score=wide.score * share)[has_points(points)])
        return Candidates.concatenate(halves)

    def believed(self, candidates: Candidates) -> Candidates:
        """The candidates, with the points that are not believed missing. A pose may be left with none."""
        sure = (candidates.confidence >= self.least_confidence) | candidates.pinned
        points = np.where(sure[..., None], candidates.points, np.float32(np.nan))
        return replace(candidates, points=points, confidence=candidates.confidence * sure)


def measure_scales(footage: Footage, least_confidence: float | None = None) -> Scales:
    """From frames spread over those that have candidates."""
    sample, stride = Candidates.empty(len(footage.skeleton)), 1
    for start, stop in footage.windows():
        found = footage.candidates(start, stop)[0]
        sample = Candidates.concatenate([sample, _every(found[found.rank < CANDIDATES_SAMPLED], stride)])
        if (sample.rank == 0).sum() > 2 * FRAMES_SAMPLED:
            sample, stride = _every(sample, 2), 2 * stride
    if not len(sample):
        return Scales(1.0, 1.0, least_confidence or 0.0, n_best=False)
    best = sample[sample.rank == 0]
    top = max(float(np.quantile(best.score, 0.95)), 1e-6)
    if least_confidence is None:
        least_confidence = max(0.3 * _usual(sample.confidence, np.quantile(best.confidence.max(axis=1), 0.98)), 0.07)
    scales = Scales(1.0, top, least_confidence, n_best=False)
    good = scales.believed(sample[sample.score >= 0.6 * top]).points
    sizes = extents(good)[np.isfinite(good[..., 0]).sum(axis=1) > 1]
    size_px = max(float(np.median(sizes)), 1.0) if len(sizes) else _size_of_points(sample)
    if _is_n_best(best, sample, size_px):
        return replace(scales, size_px=size_px, n_best=True)
    widest_px = max(2.5 * size_px, 1.5 * float(np.quantile(sizes, 0.9)) if len(sizes) else 0)
    sure_score = max(_usual(sample.score, top), 1e-6)
    return Scales(size_px, sure_score, least_confidence, False, widest_px, len(np.unique(sample.network)))


def _usual(values: Floats, top: float) -> float:
    """The median, leaving out what is so far below the `top` that it stands for hidden points or absent subjects."""
    return float(np.median(values[values >= min(0.3 * top, values.max())]))


def _every(candidates: Candidates, stride: int) -> Candidates:
    return candidates[np.unique(candidates.frame, return_inverse=True)[1] % stride == 0]


def _size_of_points(sample: Candidates) -> float:
    """Subjects of one keypoint have no size, so take a twentieth of the ground that they cover."""
    return max(float(lengths(np.ptp(centres(sample.points), axis=0))) / 20, 10.0)


def _is_n_best(best: Candidates, sample: Candidates, size_px: float) -> bool:
    one, other = pairs_by_frame(best.frame, sample.frame)
    near = pose_distances(best.points[one], sample.points[other], np.full(len(one), size_px)) < 0.25
    return bool(np.median(np.bincount(one, near & (best.network[one] == sample.network[other]))) > 2)
