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

from pose_pipeline.algorithms.body.plausibility import Bones, implausibility
from pose_pipeline.algorithms.flow.sampling import has_flow, motion_at
from pose_pipeline.algorithms.numerics.geometry import known_quantile, lengths
from pose_pipeline.algorithms.numerics.series import dots, interpolated, neighbours, running_mean, running_sum
from pose_pipeline.core.arrays import Bools, Floats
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
    def seen(self) -> Floats:
        """The believed points alone."""
        return np.where(self.believed[..., None], self.points, np.float32(np.nan))

    @cached_property
    def bones(self) -> Bones:
        return Bones.of(self.seen, self.size_px)

    @cached_property
    def jitter_px(self) -> Floats:
        """(K,) the deviation of the noise along one axis, from the median bend of three points in a row."""
        bend = lengths(np.diff(self.seen, 2, axis=0)) if len(self.seen) > 2 else np.full(self.believed.shape, np.nan)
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
            implausibility(self.seen, self.size_px),
            *self.bones.strain(self.points),
            np.log(self.jitter_px / self.size_px / LEAST_JITTER) / 2,
            has_flow(self.flow, self.start + frame - (frame == frame[-1])),
        ]

    def drifts(self, path: Floats) -> Floats:
        """(3, T, K, 2) guesses at each step: the flow at the point, that at the body's middle, and the body's step."""
        frames, seen = self.start + np.arange(len(path)), np.where(self.ever_believed, path, np.nan)
        middle = motion_at(self.flow, frames, known_quantile(seen, 0.5, axis=1)[:, None])
        measured = (self.believed & _shifted(self.believed, 1))[..., None]
        body = known_quantile(np.where(measured, _steps(path), np.nan), 0.5, axis=1)[:, None]
        body = np.nan_to_num(interpolated(body, np.isfinite(body[..., 0])))  # A hidden body goes on moving.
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

    still, offset = (np.cumsum(steps, axis=0) - steps).astype(np.float32), points - path
    votes = [_vote(still, trust.astype(np.float32), stride, track.jitter_px) for stride in VOTE_STRIDES]
    for vote, spread in votes:
        miss = lengths(vote)
        yield from (in_jitters(miss), in_sizes(miss), in_jitters(spread), in_jitters(lengths(vote + offset)))
    yield np.mean(in_sizes(lengths(votes[1][0])), axis=1, keepdims=True)
    moved = lengths(offset)
    yield from (in_jitters(moved), in_sizes(moved), _shifted(in_jitters(moved), 1), in_jitters(lengths(moves)))
    yield running_mean(in_sizes(moved), FAR_FRAMES, FAR_FRAMES)
    body = np.where(track.ever_believed, path, np.float32(np.nan))
    yield implausibility(body, track.size_px)
    yield from track.bones.strain(body)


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


def _vote(points: Floats, weight: Floats, stride: int, jitter: Floats) -> tuple[Floats, Floats]:
    """The (T, K, 2) offset to the geometric median of each point's eight neighbours, and their spread about it."""
    padding = ((4 * stride, 4 * stride), (0, 0))
    x, y = (np.pad(points[..., axis], padding, mode="edge").ravel() for axis in range(2))
    weights = np.pad(weight + np.float32(1e-4), padding, constant_values=1e-9).ravel()
    votes = np.empty((3, weight.size), np.float32)
    _weiszfeld(x, y, weights, np.tile(jitter, len(weight)), stride * len(jitter), votes)
    return np.moveaxis(votes[:2].reshape(2, *weight.shape), 0, -1), votes[2].reshape(weight.shape)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weiszfeld(x: Floats, y: Floats, weight: Floats, jitter: Floats, apart: int, votes: Floats) -> None:
    """Neighbours lie `apart` in the flat arrays. The inner loop runs along a block of points, so that it vectorises."""
    for start in range(0, len(jitter), 512):
        count, own = min(512, len(jitter) - start), start + 4 * apart
        at_x, at_y, noise = x[own : own + count].copy(), y[own : own + count].copy(), jitter[start : start + count]
        for step in range(4):
            sums = np.zeros((5, count), np.float32)
            total, sum_x, sum_y, spread, mass = sums[0], sums[1], sums[2], sums[3], sums[4]
            for neighbour in (0, 1, 2, 3, 5, 6, 7, 8):
                first = start + apart * neighbour
                xs, ys, ws = x[first : first + count], y[first : first + count], weight[first : first + count]
                for i in range(count):
                    dx, dy = xs[i] - at_x[i], ys[i] - at_y[i]
                    distance = np.sqrt(dx * dx + dy * dy)
                    pull = ws[i] / (distance + noise[i]) if step else ws[i]
                    total[i] += pull
                    sum_x[i] += pull * dx
                    sum_y[i] += pull * dy
                    spread[i] += ws[i] * distance
                    mass[i] += ws[i]
            for i in range(count):
                at_x[i] += sum_x[i] / total[i]
                at_y[i] += sum_y[i] / total[i]
        for i in range(count):
            votes[0, start + i], votes[1, start + i] = at_x[i] - x[own + i], at_y[i] - y[own + i]
            votes[2, start + i] = spread[i] / mass[i]
