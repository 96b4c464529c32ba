"""Deciding in which frames two keypoints have each other's names. Side swaps and head-tail flips both use this.

When two keypoints trade names, the vector between them reverses, however the body moves. So each vector is tested for
a reversal at every step, and the cheapest path through time says which group of vectors to turn back in each frame.
Vectors are complex numbers, which are NaN where an end is missing. Costs are negative log-odds.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pose_pipeline.algorithms.numerics.geometry import known_quantile
from pose_pipeline.algorithms.numerics.series import neighbours
from pose_pipeline.core.arrays import Bools, Floats, Ints, read_only

Vectors = NDArray[np.complexfloating]
FORBIDDEN = 1e6
"""The cost of renaming a pinned point."""
LEAST_NOISE = 0.02
"""A miss of this many body sizes is ordinary for any keypoint."""
NEIGHBOUR_ODDS = 4.5
"""A miss counts this many times over if it needs a reversal at the neighbouring step too."""


@dataclass(frozen=True)
class SwapParameters:
    """What relabelling can be tuned by. `python -m benchmarks.cleaning.fit_swaps` fits the defaults."""

    drift: float = 0.5
    """A vector may change by this many body sizes a second while it is unseen. More trusts less across a gap."""
    switch_cost: float = 4.0
    """The log-odds against a side swap starting or ending at a step. More asks for a plainer jump."""
    side_cost: float = 0.125
    """The log-odds against overruling a limb's sides in a frame. More leaves long swaps alone."""
    bone_cost: float = 20.0
    """The log-odds a second against crossed bones, for each factor of e by which their lengths fit worse."""
    turn_cost: float = 6.0
    """The log-odds against a flip starting or ending at a step. More asks for a plainer jump."""
    flip_cost: float = 10.0
    """The log-odds a second against turning a body round, for each unit of its confidence relative to the usual."""
    surer_cost: float = 3.0
    """The further log-odds in a frame whose pose is much surer than usual, for each such unit beyond that."""
    travel_cost: float = 4.0
    """The log-odds against turning a body round, for each body size that it travels head first."""


DEFAULT = SwapParameters()


def as_complex(points: Floats) -> Vectors:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(vectors: Vectors) -> Floats:
    return np.stack([vectors.real, vectors.imag], axis=-1).astype(np.float32)


def sightings(seen: Bools) -> tuple[Ints, Ints]:
    """For (T, P) flags, return the frames of the sightings before and after each frame, or the frame's own if none."""
    before, after = neighbours(seen)
    own = np.broadcast_to(np.arange(len(seen))[:, None], seen.shape)
    before, after = np.concatenate([own[:1], before[:-1]]), np.concatenate([after[1:], own[-1:]])
    return np.where(before < 0, own, before), np.where(after == len(seen), own, after)


def reversal_costs(vectors: Vectors, middles: Vectors, time_s: Floats, parameters: SwapParameters) -> Floats:
    """(T, P) the cost of saying that a vector, in body sizes, has reversed since it was last seen; NaN if unseen.

    It is negative where a reversal explains the step better. Each sighting is predicted from the two before it, and
    from the two after it, so legs that cross are told from legs that trade names by their velocity. Trading
    names leaves the point midway between the two in place, so a step in which `middles` jumps says little.
    """
    seen = np.isfinite(vectors)
    before, after = sightings(seen)
    column, frame = np.arange(seen.shape[1]), np.arange(len(seen))[:, None]
    step_s = frame_s(time_s)
    times = (time_s - time_s[0]).astype(np.float32)
    gap_s = np.maximum(times[frame] - times[before], step_s)
    last = vectors[before, column]
    # The misses are indexed by whether this step reversed, and then by whether the neighbouring step did.
    steps = np.stack([vectors - last, vectors + last])
    earlier = np.stack([steps[0][before, column], steps[1][before, column]]) / gap_s[before, column]
    later = np.stack([steps[0][after, column], -steps[1][after, column]]) / gap_s[after, column] * (after != frame)
    earlier *= before[before, column] != before
    # A velocity is carried over one step at most, and only as far as this vector's steps really continue each other.
    carried = _persistence(steps, before) * step_s
    forwards = np.abs(np.stack([steps[0] - carried * earlier, steps[1] + carried * earlier])) ** 2
    backwards = np.abs(steps[:, None] - carried * later) ** 2
    least = np.where(before != frame, forwards.min(axis=(0, 1)), np.nan)
    variance = np.nan_to_num(known_quantile(least, 0.75)) + LEAST_NOISE**2
    shift = np.nan_to_num(middles - middles[before, column]) / gap_s
    jump = np.minimum(np.abs(shift - shift[before, column]), np.abs(shift - shift[after, column]))
    jump = np.minimum(jump + np.abs(shift) * (after == frame), np.abs(shift)) * gap_s
    # One point that jumps alone moves the middle by half as much as the vector.
    variance = (variance + (parameters.drift * (gap_s - step_s)) ** 2 + (2 * jump) ** 2).astype(np.float32)
    cost = np.zeros(steps.shape, np.float32)
    for misses in (forwards + variance, backwards + variance):
        cost += np.log(np.minimum(misses[:, 0], NEIGHBOUR_ODDS * misses[:, 1]))
    return np.asarray((cost[1] - cost[0]) * (before != frame))


def frame_s(time_s: Floats) -> float:
    """Return the usual time between frames."""
    return max(float(np.median(np.diff(time_s))), 1e-6)


def _persistence(steps: Vectors, before: Ints) -> Floats:
    """(P,) the share of a step that the next one repeats: 1 for a smooth swing, and 0 for jitter."""
    step = np.where(np.abs(steps[0]) <= np.abs(steps[1]), steps[0], np.nan)
    last = np.take_along_axis(step, before, axis=0)
    together, apart = (known_quantile(np.abs(each), 0.5) ** 2 for each in (step + last, step - last))
    return np.clip(np.nan_to_num(1 + 2 * (together - apart) / (together + apart + 1e-12)) / 2, 0, 1).astype(np.float32)


def cheapest_groups(reversal: Floats, groups: Bools, held: Floats, switch_cost: float) -> tuple[Ints, Floats]:
    """Return the (T,) group to turn back in each frame, and the (T, S) cost of choosing each group there instead.

    `reversal` is (T, P) from `reversal_costs`. `groups` is (S, P), and its first row is empty. `held` is the (T, S)
    cost of each group in each frame. A path goes from one group to another only by way of the empty one, and pays
    `switch_cost` at each end of a run, even where that is an end of the track.
    """
    held = held.copy()
    held[[0, -1], 1:] += switch_cost
    groups, held = read_only(groups, np.bool_), read_only(held, np.float64)
    forwards, came_from = _sweep(read_only(reversal, np.float32), groups, held, switch_cost)
    # Going backwards, the cost of a step is met at its earlier sighting.
    seen = np.isfinite(reversal)
    after = sightings(seen)[1]
    onwards = np.take_along_axis(reversal, after, axis=0) * (after != np.arange(len(seen))[:, None])
    onwards = read_only(np.where(seen, onwards, np.nan)[::-1], np.float32)
    through = forwards + _sweep(onwards, groups, read_only(held[::-1], np.float64), switch_cost)[0][::-1] - held
    path = _traced(came_from, int(forwards[-1].argmin()))
    return path, through - np.take_along_axis(through, path[:, None], axis=1)


def chance(cost: Floats) -> Floats:
    """Return the chance of an alternative that costs this much more than the choice made."""
    return np.asarray(1 / (1 + np.exp(np.clip(cost, 0, 50))))


@njit(cache=True, nogil=True)
def _sweep(reversal: Floats, groups: Bools, held: Floats, switch_cost: float) -> tuple[Floats, Ints]:
    """Viterbi's forward pass. Each path remembers whether it had turned each vector when that was last seen."""
    states, pairs = groups.shape
    total, came_from = np.empty(held.shape), np.zeros(held.shape, np.int64)
    turned, next_turned = groups.copy(), groups.copy()
    cost = np.empty(pairs, np.float32)
    total[0] = held[0]
    for t in range(1, len(held)):
        for p in range(pairs):
            cost[p] = 0.0 if np.isnan(reversal[t, p]) else reversal[t, p]
        total[t] = np.inf
        for s in range(states):
            stay, enter, leave = total[t - 1, s], total[t - 1, 0] + switch_cost, total[t - 1, s] + switch_cost
            for p in range(pairs):
                stay += cost[p] * (turned[s, p] != groups[s, p])
                enter += cost[p] * (turned[0, p] != groups[s, p])
                leave += cost[p] * turned[s, p]
            total[t, s], came_from[t, s] = (stay, s) if stay <= enter else (enter, 0)
            if leave < total[t, 0]:
                total[t, 0], came_from[t, 0] = leave, s
        for s in range(states):
            total[t, s] += held[t, s]
            for p in range(pairs):
                next_turned[s, p] = turned[came_from[t, s], p] if np.isnan(reversal[t, p]) else groups[s, p]
        turned, next_turned = next_turned, turned
    return total, came_from


@njit(cache=True, nogil=True)
def _traced(came_from: Ints, last: int) -> Ints:
    path = np.full(len(came_from), last)
    for t in range(len(path) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
