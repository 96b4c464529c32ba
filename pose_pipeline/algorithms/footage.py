"""A clip as tracking reads it, a window at a time, and the scales that it measures on the way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pose_pipeline.algorithms.geometry import centres, extents, lengths, pairs_by_frame, pose_distances
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.skeleton import Skeleton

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

    def windows(self) -> Iterator[tuple[int, int]]:
        """Runs of frames of equal length, so that the last is not too short to estimate anything from."""
        count = max(-(-(self.stop - self.start) // self.window), 1)
        edges = np.linspace(self.start, self.stop, count + 1).astype(int).tolist()
        return pairwise(edges)

    def widened(self, start: int, stop: int, margin: int) -> tuple[int, int]:
        return max(start - margin, self.start), min(stop + margin, self.stop)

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

    def sizes(self, points: Floats) -> Floats:
        """(N,) each pose's own size, kept near the usual one, since a pose may be partial or wrong."""
        return np.clip(extents(points), 0.7 * self.size_px, 2 * self.size_px)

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
    sure_score = float(np.quantile(best.score, 0.9))
    if least_confidence is None:
        least_confidence = float(np.clip(0.3 * np.quantile(best.confidence.max(axis=1), 0.9), 0.05, None))
    scales = Scales(1.0, max(sure_score, 1e-6), least_confidence, n_best=False)
    good = scales.believed(sample[sample.score >= 0.7 * sure_score]).points
    sizes = extents(good)[np.isfinite(good[..., 0]).sum(axis=1) > 1]
    size_px = max(float(np.median(sizes)), 1.0) if len(sizes) else _size_of_points(sample)
    return replace(scales, size_px=size_px, n_best=_is_n_best(best, sample, size_px))


def _every(candidates: Candidates, stride: int) -> Candidates:
    return candidates[np.unique(candidates.frame, return_inverse=True)[1] % stride == 0]


def _size_of_points(sample: Candidates) -> float:
    """Subjects of one keypoint have no size, so take a twentieth of the ground that they cover."""
    return max(float(lengths(np.ptp(centres(sample.points), axis=0))) / 20, 10.0)


def _is_n_best(best: Candidates, sample: Candidates, size_px: float) -> bool:
    one, other = pairs_by_frame(best.frame, sample.frame)
    near = pose_distances(best.points[one], sample.points[other], np.full(len(one), size_px)) < 0.25
    return bool(np.median(np.bincount(one, near & (best.network[one] == sample.network[other]))) > 2)
