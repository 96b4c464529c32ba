"""What the smoother's networks are told about each point of a track.

Every measure is a length relative to the body's size or to the keypoint's own jitter, or a count of frames. So none
depends on the image's scale or direction, or on what the keypoint is called.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numba import njit

from pose_pipeline.algorithms.body.plausibility import implausibility
from pose_pipeline.algorithms.flow.sampling import has_flow, motion_at
from pose_pipeline.algorithms.numerics.geometry import known_quantile, lengths
from pose_pipeline.algorithms.numerics.series import dots, interpolated, neighbours, running_mean, running_sum
from pose_pipeline.core.arrays import Bools, Floats, read_only
from pose_pipeline.core.flow import FlowFields

Series = TypeVar("Series", Floats, Bools)
LEAST_JITTER = 0.001
"""The jitter of a keypoint is taken to be at least this share of the body's size."""
VOTE_STRIDES = (1, 3, 9)
"""Each point is compared with the vote of its four neighbours on each side, taken this many frames apart."""
NEAR_FRAMES, FAR_FRAMES = 4, 20
"""The two reaches over which the evidence around a point is summed up."""


@dataclass(frozen=True)
class Track:
    """One track's detections in consecutive frames."""

    points: Floats
    """(T, K, 2); NaN where there is none."""
    confidence: Floats
    believed: Bools
    """(T, K) whether the point's confidence is high enough for it to count as seen."""
    size_px: float
    flow: FlowFields
    start: int

    @cached_property
    def known(self) -> Bools:
        return np.isfinite(self.points[..., 0])

    @cached_property
    def ever_believed(self) -> Bools:
        """(K, 1)"""
        return np.asarray(self.believed.any(axis=0))[:, None]

    @cached_property
    def bridged(self) -> Floats:
        """The believed points, joined by straight lines. It is the first guess at the path."""
        return np.nan_to_num(interpolated(self.points, self.believed))

    @cached_property
    def jitter_px(self) -> Floats:
        """(K,) the deviation of the noise along one axis, from the median bend of three points in a row."""
        seen = np.where(self.believed[..., None], self.points, np.float32(np.nan))
        bend = lengths(np.diff(seen, 2, axis=0)) if len(seen) > 2 else np.full(self.believed.shape, np.nan)
        # A detector that gives whole cells repeats most points exactly, and only its larger bends show the noise.
        usual = np.fmax(known_quantile(bend, 0.5), known_quantile(bend, 0.9) / 5)
        return np.fmax(usual / np.sqrt(12 * np.log(2)), LEAST_JITTER * self.size_px).astype(np.float32)

    @cached_property
    def relative_confidence(self) -> Floats:
        usual = np.fmax(known_quantile(np.where(self.believed, self.confidence, np.nan), 0.75), 1e-3)
        return np.minimum(self.confidence / usual, 1.5) * self.known

    @cached_property
    def own_measures(self) -> list[Floats | Bools]:
        """The measures that depend on the detections alone."""
        before, after = neighbours(self.believed)
        frame, relative = np.arange(len(self.points))[:, None], self.relative_confidence
        gaps = np.log1p(frame - before), np.log1p(after - frame)
        seen = np.where(self.believed[..., None], self.points, np.float32(np.nan))
        return [
            self.known,
            self.believed,
            self.confidence * self.known,
            relative,
            _shifted(relative, 1),
            running_mean(relative, NEAR_FRAMES, NEAR_FRAMES),
            running_mean(relative, FAR_FRAMES, FAR_FRAMES),
            running_mean(self.believed * 1.0, FAR_FRAMES, FAR_FRAMES),
            np.minimum(*gaps),
            np.maximum(*gaps),
            implausibility(seen, self.size_px),
            np.log(self.jitter_px / self.size_px / LEAST_JITTER) / 2,
            has_flow(self.flow, self.start + frame - (frame == frame[-1])),
        ]

    def drifts(self, path: Floats) -> Floats:
        """(3, T, K, 2) guesses at each step: the flow at the point, that at the body's middle, and the body's step."""
        frames, seen = self.start + np.arange(len(path)), np.where(self.ever_believed, path, np.nan)
        middle = motion_at(self.flow, frames, known_quantile(seen, 0.5, axis=1)[:, None])
        measured = (self.believed & _shifted(self.believed, 1))[..., None]
        body = np.nan_to_num(known_quantile(np.where(measured, _steps(path), np.nan), 0.5, axis=1))[:, None]
        return np.stack(np.broadcast_arrays(motion_at(self.flow, frames, path), middle, body))


def evidence(track: Track, path: Floats, trust: Floats, drifts: Floats) -> Floats:
    """(T, K, measures), given the best `path` so far, its `drifts`, and how far each point was trusted for it."""
    measures = [*track.own_measures, trust, *_measures(track, path, trust, drifts)]
    stacked = np.empty((len(measures), *trust.shape), np.float32)
    for row, measure in zip(stacked, measures, strict=True):
        row[...] = measure
    return np.moveaxis(stacked, 0, -1)


def _measures(track: Track, path: Floats, trust: Floats, drifts: Floats) -> Iterator[Floats]:
    def in_jitters(length: Floats) -> Floats:
        return np.log1p(length / track.jitter_px) / 2

    def in_sizes(length: Floats) -> Floats:
        return np.minimum(length * (4 / track.size_px), 2)

    points = np.where(track.known[..., None], track.points, path)
    steps, moves = _steps(points), _steps(path)
    # The drift that best predicts the keypoint's own steps carries its neighbours to it.
    guesses = np.stack([drifts[0], drifts[1], np.zeros_like(steps)])
    counted = track.believed & _shifted(track.believed, NEAR_FRAMES)
    misses = (lengths(running_sum(steps - guess, 0, NEAR_FRAMES - 1)) for guess in guesses)
    errors = np.nan_to_num([known_quantile(np.where(counted, miss, np.nan), 0.7) for miss in misses]) + track.jitter_px
    yield from np.log(errors[2] / errors[:2])
    yield in_jitters(errors.min(axis=0))
    carrier = guesses[errors.argmin(axis=0), :, np.arange(path.shape[1])].swapaxes(0, 1)
    yield in_jitters(lengths(drifts[0]))
    yield in_jitters(lengths(drifts[0] - drifts[1]))
    yield in_jitters(lengths(drifts[2] - carrier))

    steps, moves = steps - carrier, moves - carrier
    steps[-1] = moves[-1] = 0
    step, earlier = lengths(steps), _shifted(steps, -1)
    bend = in_jitters(lengths(steps - earlier))
    yield from (in_jitters(step), in_sizes(step), _shifted(in_jitters(step), -1), _shifted(in_jitters(step), 1))
    yield from (bend, _shifted(bend, 1), running_mean(np.where(track.known, bend, 0), NEAR_FRAMES, NEAR_FRAMES))
    # Steps of real motion continue each other, while a detector's errors go out and come back.
    along = (
        dots(steps, earlier + _shifted(steps, 1)) / (step + lengths(earlier) + _shifted(step, 1) + track.jitter_px) ** 2
    )
    yield from (4 * running_mean(along, reach, reach) for reach in (1, NEAR_FRAMES, FAR_FRAMES))
    # In a fast swing, a step is the reverse of the one two frames before. In noise, the two are unrelated.
    later = _shifted(steps, 1)
    swing = dots(earlier, later) / (dots(earlier, earlier) + dots(later, later) + step**2 + track.jitter_px**2)
    yield from (4 * running_mean(swing, reach, reach) for reach in (2, 2 * NEAR_FRAMES))
    # A wrong run lies between two jumps that stand out from the steps beside them.
    jump = np.maximum(step - np.minimum(lengths(earlier), _shifted(step, 1)), 0)
    for reach in (NEAR_FRAMES, FAR_FRAMES):
        behind, ahead = _largest_before(jump, reach), _largest_before(_shifted(jump, -1)[::-1], reach)[::-1]
        yield from (in_jitters(np.minimum(behind, ahead)), in_sizes(np.minimum(behind, ahead)))

    still = read_only(np.cumsum(steps, axis=0) - steps, np.float32)
    offset, votes = points - path, np.empty((len(VOTE_STRIDES), *trust.shape, 3), np.float32)
    for stride, vote in zip(VOTE_STRIDES, votes, strict=True):
        _vote(still, read_only(trust, np.float32), stride, read_only(track.jitter_px, np.float32), vote)
        miss, spread = lengths(vote[..., :2]), vote[..., 2]
        yield from (in_jitters(miss), in_sizes(miss), in_jitters(spread), in_jitters(lengths(vote[..., :2] + offset)))
    yield np.mean(in_sizes(lengths(votes[1, ..., :2])), axis=1, keepdims=True)
    moved = lengths(offset)
    yield from (in_jitters(moved), in_sizes(moved), _shifted(in_jitters(moved), 1), in_jitters(lengths(moves)))
    yield running_mean(in_sizes(moved), FAR_FRAMES, FAR_FRAMES)
    yield implausibility(np.where(track.ever_believed, path, np.float32(np.nan)), track.size_px)


def _steps(points: Floats) -> Floats:
    return np.diff(points, axis=0, append=points[-1:])


def _shifted(values: Series, frames: int) -> Series:
    """Each frame's value so many frames later, or 0 past an end."""
    moved = np.roll(values, -frames, axis=0)
    moved[slice(-frames, None) if frames > 0 else slice(-frames)] = 0
    return moved


def _largest_before(values: Floats, reach: int) -> Floats:
    """The largest of the `reach` values before each frame."""
    largest, covered = _shifted(values, -1), 1
    while covered < reach:
        largest = np.maximum(largest, _shifted(largest, -min(covered, reach - covered)))
        covered *= 2
    return largest


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _vote(points: Floats, weight: Floats, stride: int, jitter: Floats, votes: Floats) -> None:
    """Weiszfeld's steps to the geometric median of each point's neighbours: its offset, and their mean distance."""
    xs, ys, ws = np.zeros(8, np.float32), np.zeros(8, np.float32), np.zeros(8, np.float32)
    for t in range(len(points)):
        for k in range(points.shape[1]):
            for i in range(8):
                other = t + stride * (i - 4 + (i >= 4))
                inside = 0 <= other < len(points)
                ws[i] = weight[other, k] + 1e-4 if inside else 1e-9
                xs[i] = points[other, k, 0] - points[t, k, 0] if inside else 0
                ys[i] = points[other, k, 1] - points[t, k, 1] if inside else 0
            x = y = spread = np.float32(0)
            for step in range(4):
                total = sum_x = sum_y = spread = np.float32(0)
                for i in range(8):
                    distance = np.sqrt((xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y))
                    pull = ws[i] / (distance + jitter[k]) if step else ws[i]
                    total, sum_x, sum_y = total + pull, sum_x + pull * xs[i], sum_y + pull * ys[i]
                    spread += ws[i] * distance
                x, y = sum_x / total, sum_y / total
            votes[t, k, 0], votes[t, k, 1], votes[t, k, 2] = x, y, spread / ws.sum()
