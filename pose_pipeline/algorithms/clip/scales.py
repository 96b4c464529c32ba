"""Measuring a clip's typical sizes and scores, to which every threshold of tracking is relative."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.layout.landmarks import find_landmarks
from pose_pipeline.algorithms.numerics.geometry import (
    centres,
    extents,
    has_points,
    known_mean,
    known_quantile,
    least_of_each,
    lengths,
    pairs_by_frame,
    pose_distances,
)
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

FRAMES_SAMPLED = 512
CANDIDATES_SAMPLED = 32
LEAST_CONFIDENCE, FAINT_CONFIDENCE = 0.07, 0.3
"""Points below the first are noise. If a clip has hardly any above the second, their coherence decides instead."""
LEAST_THRESHOLD = 0.05
"""No common detector keeps points below this confidence and leaves others out. It is OpenPose's default."""
COHERENT_SHARE = 0.25
"""A coherent step is less than this share of the subject's size, or of its distance from a much earlier pose."""


@dataclass(frozen=True)
class Scales:
    """A clip's typical sizes and scores. The fields are stored with the `trajectories` table by name."""

    size_px: float
    """The median diagonal of the box around a well-scored pose, in pixels. This is the subject's size."""
    sure_score: float
    """The score of a subject in plain view."""
    least_confidence: float
    """A keypoint with a lower confidence than this is treated as not detected."""
    n_best: bool
    """Whether a detector gives many candidates for each subject."""
    widest_px: float = 1e9
    """Keypoints farther apart than this are not on one body."""
    networks: int = 1
    """The number of networks whose predictions the clip has."""
    faint_subject: bool = False
    """Whether the clip's points are all faint, and yet stay together like a subject's."""
    fixed: Sequence[int] = ()
    """The keypoints that stay in place while a body travels, such as the corners of an arena."""
    centroid: int | None = None
    """The keypoint that is the centre of an outline, if any. It hardly jitters, so its every step is real."""

    def sizes(self, points: Floats) -> Floats:
        """(N,) each pose's own size, kept near the usual one, since a pose may be partial or wrong."""
        return np.clip(extents(points), 0.7 * self.size_px, 2 * self.size_px)

    def split_wide(self, candidates: Candidates) -> Candidates:
        """Split each candidate that is wider than `widest_px` into two.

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
        """Return the candidates with keypoints below `least_confidence` set missing. A pose may lose them all."""
        sure = (candidates.confidence >= self.least_confidence) | candidates.pinned
        points = np.where(sure[..., None], candidates.points, np.float32(np.nan))
        return replace(candidates, points=points, confidence=candidates.confidence * sure)


def measure_scales(clip: ClipInputs, least_confidence: float | None = None) -> Scales:
    """Measure the scales on an even sample of the frames that have candidates."""
    sample, stride = Candidates.empty(len(clip.skeleton)), 1
    for start, stop in clip.windows():
        found = clip.candidates(start, stop)[0]
        sample = Candidates.concatenate([sample, _every(found[found.rank < CANDIDATES_SAMPLED], stride)])
        if (sample.rank == 0).sum() > 2 * FRAMES_SAMPLED:
            sample, stride = _every(sample, 2), 2 * stride
    if not len(sample):
        return Scales(1.0, 1.0, least_confidence or 0.0, n_best=False)
    best = sample[sample.rank == 0]
    top = max(float(np.quantile(best.score, 0.95)), 1e-6)
    faint_subject = False
    if least_confidence is None:
        surest = float(np.quantile(best.confidence.max(axis=1), 0.98))
        least_confidence, floor = 0.3 * _usual(sample.confidence, surest), LEAST_CONFIDENCE
        if surest < FAINT_CONFIDENCE:
            floor, faint_subject = _faint_floor(clip)
        elif _is_thresholded(sample):
            least_confidence = floor = 0.0
        least_confidence = max(least_confidence, floor)
    scales = Scales(1.0, top, least_confidence, n_best=False)
    good = scales.believed(sample[sample.score >= 0.6 * top]).points
    sizes = extents(good)[np.isfinite(good[..., 0]).sum(axis=1) > 1]
    size_px = max(float(np.median(sizes)), 1.0) if len(sizes) else _size_of_points(sample)
    if _is_n_best(best, sample, size_px):
        return replace(scales, size_px=size_px, n_best=True)
    widest_px = max(2.5 * size_px, 1.5 * float(np.quantile(sizes, 0.9)) if len(sizes) else 0)
    sure_score = max(_usual(sample.score, top), 1e-6)
    networks = len(np.unique(sample.network))
    fixed = np.flatnonzero(find_landmarks(good, clip.skeleton.keypoints)).tolist()
    return Scales(size_px, sure_score, least_confidence, False, widest_px, networks, faint_subject, fixed)


def _is_thresholded(sample: Candidates) -> bool:
    """Whether the detector itself leaves out the points that it does not find, as SLEAP and OpenPose do.

    Its faint points are then weak sightings. Those of a detector that always gives every point are hidden ones.
    """
    known = np.isfinite(sample.points[..., 0])
    return bool(not known.all() and sample.confidence[known].min() >= LEAST_THRESHOLD)


def _faint_floor(clip: ClipInputs) -> tuple[float, bool]:
    """Return the least confidence for a clip whose points are all faint, and whether they may be a subject's.

    A body that travels in small steps is real at any confidence. Points that land anywhere are noise. Those that stay
    in place may be a resting subject or a mark in an empty cage, which only their confidence can tell apart.
    """
    parts = []
    for start, stop in clip.windows():
        found = clip.candidates(start, stop)[0]
        found = found[found.rank < CANDIDATES_SAMPLED]
        frames, order = np.unique(found.frame, return_inverse=True)
        if len(frames) >= 8:
            steps = (_nearest_px(found, order, lag) for lag in (1, len(frames) // 3))
            parts.append([*steps, extents(found.points[found.rank == 0])])
    if not parts:
        return LEAST_CONFIDENCE, False
    steps_px, far_px, sizes_px = (np.concatenate(each) for each in zip(*parts, strict=True))
    step, far = known_quantile(steps_px, 0.5), known_quantile(far_px, 0.5)
    small, size, large = np.quantile(sizes_px, [0.25, 0.5, 0.75])
    # A detector that hops between marks also takes small steps, but its points do not keep a body's size.
    if step < COHERENT_SHARE * far and far > size / 2 and large - small <= size / 2:
        return 0.0, True
    if step > COHERENT_SHARE * max(size, 2 * far):
        return FAINT_CONFIDENCE, False
    return LEAST_CONFIDENCE, True


def _nearest_px(found: Candidates, order: Ints, lag: int) -> Floats:
    """The mean distance from each frame's best pose to the nearest one `lag` frames earlier in the `order`."""
    best = np.flatnonzero(found.rank == 0)
    now, then = pairs_by_frame(order[best], order + lag)
    distance = known_mean(lengths(found.points[best[now]] - found.points[then]), axis=1)
    return distance[least_of_each(now, distance)]


def _usual(values: Floats, top: float) -> float:
    """The median of the values that are at least 0.3 of `top`. Lower ones are hidden points or absent subjects."""
    return float(np.median(values[values >= min(0.3 * top, values.max())]))


def _every(candidates: Candidates, stride: int) -> Candidates:
    return candidates[np.unique(candidates.frame, return_inverse=True)[1] % stride == 0]


def _size_of_points(sample: Candidates) -> float:
    """A subject of one keypoint has no size, so use a twentieth of the range of its positions, in pixels."""
    return max(float(lengths(np.ptp(centres(sample.points), axis=0))) / 20, 10.0)


def _is_n_best(best: Candidates, sample: Candidates, size_px: float) -> bool:
    one, other = pairs_by_frame(best.frame, sample.frame)
    near = pose_distances(best.points[one], sample.points[other], np.full(len(one), size_px)) < 0.25
    return bool(np.median(np.bincount(one, near & (best.network[one] == sample.network[other]))) > 2)
