"""Turning true motion into what a detector might give, with seeded faults."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.signal import lfilter

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from testbed.cleaning.clip import Clip, Truth, single_subject
from testbed.cleaning.measures import TOLERANCE, tolerance_of

JITTER = 0.006
"""The deviation of the noise that is new in each frame, and of the noise that drifts, in body sizes."""
DRIFT_S = 0.15
"""The time constant of the noise that drifts."""
OUTLIERS, GAPS = 0.015, 0.03
"""The shares of the points that are far away and that are missing."""
LONGEST_OUTLIER_S, LONGEST_GAP_S = 0.2, 0.5
TRADED = 0.25
"""At most this share of a clip's frames has traded points, so that the majority still says which names are right."""
Pairs = Sequence[tuple[str, str]]


def faulty_clip(
    name: str,
    truth: Floats,
    keypoints: tuple[str, ...],
    fps: float,
    trades: Sequence[Pairs],
    lengths: Sequence[int],
    seed: int,
    fitting: bool,
) -> Clip:
    """Make a clip from (frames, K, 2) true points.

    As many of `lengths` as fit become runs of frames, in which the pairs of one of `trades` change places and stay as
    confident as ever. Noise, outliers and gaps are added throughout.
    """
    rng, tolerance = np.random.default_rng(seed), tolerance_of(truth)
    points, faults = truth.copy(), []
    for run in _runs(len(truth), lengths, rng):
        pairs = np.array([[keypoints.index(each) for each in pair] for pair in trades[rng.integers(len(trades))]])
        points[run, pairs] = truth[run, pairs[:, ::-1]]
        faults.append(np.zeros(truth.shape[:2], bool))
        faults[-1][run, pairs] = True
    points, confidence = _detected(points, tolerance / TOLERANCE, fps, rng)
    candidates = Candidates.of(points, frame=np.arange(len(points)), confidence=confidence)
    given, true = single_subject(candidates, len(points)), Truth(truth[:, None], tolerance)
    return Clip(name, candidates, Skeleton(keypoints), fps, given, true, fitting=fitting, faults=faults)


def _runs(frame_count: int, lengths: Sequence[int], rng: np.random.Generator) -> Iterator[slice]:
    """Place runs at random, at least five frames from each other."""
    taken: Bools = np.zeros(frame_count, bool)
    for length in lengths:
        if taken.sum() + length <= TRADED * frame_count:
            starts = [t for t in range(frame_count - length + 1) if not taken[max(t - 5, 0) : t + length + 5].any()]
            if starts:
                start = int(rng.choice(starts))
                taken[start : start + length] = True
                yield slice(start, start + length)


def _detected(points: Floats, size_px: float, fps: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    kept = np.exp(-1 / (DRIFT_S * fps))
    drift = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=points.shape), axis=0)
    noisy = points + JITTER * size_px * (drift + rng.standard_t(5, points.shape))
    confidence = rng.beta(12, 1.2, points.shape[:2])
    for run, keypoint in _stretches(confidence.shape, OUTLIERS, LONGEST_OUTLIER_S * fps, rng):
        angle = rng.uniform(0, 2 * np.pi)
        noisy[run, keypoint] += rng.uniform(0.15, 0.6) * size_px * np.array([np.cos(angle), np.sin(angle)])
        confidence[run, keypoint] *= rng.uniform(0.2, 1)
    for run, keypoint in _stretches(confidence.shape, GAPS, LONGEST_GAP_S * fps, rng):
        noisy[run, keypoint] = np.nan
    return noisy, confidence


def _stretches(
    shape: tuple[int, ...], share: float, longest: float, rng: np.random.Generator
) -> Iterator[tuple[slice, int]]:
    """Yield runs of one keypoint, mostly short, until they add up to `share` of the (frames, K) points."""
    left = share * shape[0] * shape[1]
    while left > 0:
        length, start = round(longest ** rng.random()), int(rng.integers(shape[0]))
        left -= length
        yield slice(start, start + length), int(rng.integers(shape[1]))
