"""Where a subject is expected, from the tracklets that it has had. One wrong sighting moves that only a little.

Two Kalman filters follow its middle side by side. One rides the flow, which knows every turn but follows whatever
is in front. The other keeps a steady velocity, which gets through an occlusion. Some spots on its body ride the flow
too, and are renewed only slowly, so they stay on the right body while a detector mixes two up.
"""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.geometry import known_mean, known_quantile, least_of_each, lengths, pairs_by_frame
from pose_pipeline.algorithms.motion import Grid, flow_at, grid_of
from pose_pipeline.algorithms.tracklets import LONGEST, Tracklets
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.flow import FlowSource

X, Y, VARIANCE, FRAME, SEEN, DRIFT_X, DRIFT_Y, STEADY, SPOTS = 0, 1, 2, 3, 4, 5, 6, 7, 14
"""A state's layout. With the flow: where it is at FRAME, when it was last SEEN, and its drift since. From STEADY on:
position, velocity, and the covariance of the two. From SPOTS on, the newest first: each spot's x, y and keypoint."""
SPOT_COUNT = 12
INWARDS = 0.7
"""Spots are placed this share of the way from the middle to a keypoint, where the flow is the body's."""
SPOT_REACH = 0.08
SPOT_WEIGHT = 6.0
SPOT_RENEWAL = 0.7
"""A spot within this many sizes is on a body; how much that counts; and how many are renewed in each sure frame."""
TELEPORT = 14.0
"""The log odds against a subject's being found somewhere else altogether."""
LEAST_SCATTER = 0.03
WANDER = 0.01
BODY = 0.06
"""In sizes: the error of any sighting, how far a subject may go in a frame unknown to the flow, and how far around its
middle the flow is read."""
FLOW_ERROR = 0.2
"""As a share of the way that the flow has carried it."""
TURNING, FLOW_NOISE = 0.07, 0.3
"""The change of velocity in a frame, and the flow's error in measuring it, as shares of the subjects' speed."""
LASTING = 4.0
"""A tracklet counts as one more measurement for every so many frames, since errors last."""
FLOW_HELD = 128, 512
"""Frames before and after a tracklet."""
POSTURE = 0.5
"""The weight of the poses being alike."""
MISSED = 1.0
"""The weight of the log of a gap's length: subjects are seen in most frames."""


class Whereabouts:
    def __init__(self, tracklets: Tracklets, area_px: float, flow: FlowSource) -> None:
        self._tracklets = each = tracklets
        self._area, self._flow, self._held_until = area_px, flow, -1
        frames = each.frames[:, -1] - each.frames[:, 0] + 1
        self._scatter = np.maximum(each.scatter, LEAST_SCATTER)
        missing = np.isnan(each.ends[..., 0]).mean(axis=(1, 2))
        missing = np.maximum(missing - known_quantile(missing.repeat(frames), 0.3), 0)
        self._noise = ((self._scatter / np.clip(each.quality, 0.4, 1.5)) ** 2 + (0.3 * missing) ** 2) * each.size_px**2
        self.pace, speed = _pace_and_speed(each)
        self._speed = float(np.fmax(speed, 0.005 * np.median(each.size_px)))
        self.usual = np.maximum(np.log(area_px / (4 * np.pi * self._noise)), 0)
        """(N,) the log odds of an ordinary link from the frame before."""
        # The corners of a box do not say where the body is.
        is_box = each.ends.shape[2] == 2 and not (each.ends[:, :, 1] < each.ends[:, :, 0]).any()
        self._spot_count = 0 if is_box else SPOT_COUNT
        self.state_size = SPOTS + 3 * self._spot_count

    def follow(self, states: Floats, later: int) -> tuple[Floats, Floats]:
        """The log odds that tracklet `later` starts where it does if it is each subject's, and their states after it.

        `states` (M, state_size) are brought up to its first frame, in place. One whose variance is 0 is a newcomer's.
        """
        each, first = self._tracklets, int(self._tracklets.frames[later, 0])
        if first + LONGEST > self._held_until:
            self._held_until = first + FLOW_HELD[1]
            self._grid = grid_of(self._flow.window(max(first - FLOW_HELD[0], 0), self._held_until))
        size = float(each.size_px[later])
        odds, shares, after = np.zeros(len(states)), np.zeros((2, len(states))), np.zeros_like(states)
        marks, middles = each.frames[later].copy(), each.middles[later].astype(float)
        bodies = middles[::2, None] + INWARDS * (each.ends[later] - middles[::2, None])
        known = np.flatnonzero(np.isfinite(bodies[1, :, 0]))
        keypoint = known[(5 * np.arange(self._spot_count) + later) % SPOT_COUNT * len(known) // SPOT_COUNT]
        spots = np.column_stack([bodies[1, keypoint], keypoint]).ravel()
        # Subjects that mostly rest have dashes too.
        own_speed = lengths(np.diff(middles, axis=0)).sum() / max(marks[2] - marks[0], 2 * LASTING)
        speed = max(self._speed, float(own_speed))
        wander = float(np.hypot(WANDER * size, 0 if len(self._grid[0]) else speed / 2))
        scales = float(self._noise[later]), size, wander, speed, self._area
        renewed = int((marks[2] - marks[0] + 1) * min(each.quality[later], 1) ** 2 * SPOT_RENEWAL + 0.7)
        _follow(states, self._grid, marks, middles, bodies[0], spots, renewed, scales, odds, shares, after)
        gap = np.maximum(first - states[:, SEEN], 1)
        if len(self._grid[0]):
            shares = 0.1 + np.minimum(shares, np.array([[0.3], [1]]))
            odds += SPOT_WEIGHT * np.exp(-gap / 32) * np.log(shares / shares.max(axis=1, keepdims=True)).sum(axis=0)
        return odds - MISSED * np.log(np.maximum(gap / self.pace, 1)), after

    def posture(self, earlier: Ints, later: int) -> Floats:
        """The log odds from how alike the poses are, wherever they are; bounded, since detectors flip poses."""
        each = self._tracklets
        change = each.ends[later, 0] - each.ends[earlier, 1]
        bent = known_mean(lengths(change - known_mean(change, axis=1)[:, None]), axis=1) / each.size_px[later]
        spread = np.minimum(self._scatter[later] + 0.01 * (each.frames[later, 0] - each.frames[earlier, -1]), 0.3)
        alike = np.where(np.isnan(bent), 1, 0.3 / spread * np.exp(bent / 0.3 - bent / spread))
        return POSTURE * np.log(0.2 + 0.8 * alike)


def _pace_and_speed(tracklets: Tracklets) -> tuple[float, float]:
    """The frames from one look at the scene to the next, and how many pixels a frame subjects go when they are brisk.

    The pace is more than 1 where only every so many frames have poses at all.
    """
    frames, middles = tracklets.frames, tracklets.middles
    looks, look = np.unique(frames[:, 0], return_inverse=True)
    if len(looks) > 1 and (frames[:, 0] == frames[:, 2]).all():
        now, then = pairs_by_frame(look, look + 1)
        speeds = lengths(middles[now, 0] - middles[then, 0]) / (frames[now, 0] - frames[then, 0])
        return float(np.median(np.diff(looks))), float(np.quantile(speeds[least_of_each(now, speeds)], 0.8))
    with np.errstate(invalid="ignore"):
        speeds = lengths(middles[:, 2] - middles[:, 1]) / (frames[:, 2] - frames[:, 1])
    return 1.0, float(known_quantile(speeds.repeat(frames[:, 2] - frames[:, 0]), 0.8))


@njit(cache=True, nogil=True)
def _shares_near(state: Floats, body: Floats, reach: float) -> tuple[float, float]:
    """The share of a state's spots that lie on a (K, 2) body at all, and that lie near their own keypoint of it."""
    anywhere = in_place = 0.0
    for spot in range(SPOTS, len(state), 3):
        nearest = np.inf
        for k in range(len(body)):
            squared = ((state[spot] - body[k, 0]) ** 2 + (state[spot + 1] - body[k, 1]) ** 2) / (2 * reach**2)
            nearest = squared if squared < nearest else nearest
            if k == state[spot + 2] and not np.isnan(squared):
                in_place += np.exp(-squared / 5)
        anywhere += np.exp(-nearest)
    return anywhere / SPOT_COUNT, in_place / SPOT_COUNT


@njit(cache=True, nogil=True)
def _density(squared: float, variance: float, area: float) -> float:
    """Student's t in the plane with 4 degrees of freedom, over the uniform density."""
    variance = min(variance, area / 12)
    return area / (2 * np.pi * variance) / (1 + squared / (4 * variance)) ** 3


@njit(cache=True, nogil=True)
def _ride(state: Floats, grid: Grid, until: int, reach: float, wander: float) -> float:
    """Carry a state along the flow, in place. Returns the variance of where it then is."""
    for frame in range(max(int(state[FRAME]), grid[3]), min(until, grid[3] + len(grid[0]))):
        u = v = 0.0
        for across, down in ((-1, -1), (1, -1), (-1, 1), (1, 1)):
            dx, dy = flow_at(grid, frame, state[X] + across * reach, state[Y] + down * reach)
            u, v = u + dx / 4, v + dy / 4
        state[X], state[Y] = state[X] + u, state[Y] + v
        state[DRIFT_X], state[DRIFT_Y] = state[DRIFT_X] + u, state[DRIFT_Y] + v
        for spot in range(SPOTS, len(state), 3):
            dx, dy = flow_at(grid, frame, state[spot], state[spot + 1])
            state[spot], state[spot + 1] = state[spot] + dx, state[spot + 1] + dy
    state[FRAME] = until
    slip = FLOW_ERROR**2 * (state[DRIFT_X] ** 2 + state[DRIFT_Y] ** 2)
    return state[VARIANCE] + slip + (wander * (until - state[SEEN])) ** 2


@njit(cache=True, nogil=True)
def _see(state: Floats, variance: float, x: float, y: float, noise: float) -> None:
    """The flow filter's update. A surprising measurement counts for less."""
    squared = (x - state[X]) ** 2 + (y - state[Y]) ** 2
    gain = variance / (variance + noise * (4 + squared / (variance + noise)) / 6)
    state[X], state[Y] = state[X] + gain * (x - state[X]), state[Y] + gain * (y - state[Y])
    state[VARIANCE], state[SEEN], state[DRIFT_X], state[DRIFT_Y] = (1 - gain) * variance, state[FRAME], 0.0, 0.0


@njit(cache=True, nogil=True)
def _steady(state: Floats, frames: float, x: float, y: float, noise: float, turning: float) -> tuple[float, float]:
    """One step of the constant-velocity filter, in place. Returns the squared innovation and its variance."""
    pp = state[4] + 2 * frames * state[5] + frames**2 * state[6] + turning * frames**3 / 3
    pv, vv = state[5] + frames * state[6] + turning * frames**2 / 2, state[6] + turning * frames
    u, v = state[0] + frames * state[2], state[1] + frames * state[3]
    squared = (x - u) ** 2 + (y - v) ** 2
    total = pp + noise * (4 + squared / (pp + noise)) / 6
    state[0], state[1] = u + pp / total * (x - u), v + pp / total * (y - v)
    state[2], state[3] = state[2] + pv / total * (x - u), state[3] + pv / total * (y - v)
    state[4], state[5], state[6] = pp - pp * pp / total, pv - pp * pv / total, vv - pv * pv / total
    return squared, pp + noise


@njit(cache=True, nogil=True)
def _steer(state: Floats, dx: float, dy: float, speed: float) -> float:
    """Take the flow at a sighting as a measurement of the steady velocity, in place.

    Returns how much likelier that flow is for this subject than for any.
    """
    noise, squared = (FLOW_NOISE * speed) ** 2, (dx - state[2]) ** 2 + (dy - state[3]) ** 2
    expected, anybody = state[6] + noise, speed**2 + noise
    total = state[6] + noise * (4 + squared / expected) / 6
    to_place, to_velocity = state[5] / total, state[6] / total
    state[0], state[1] = state[0] + to_place * (dx - state[2]), state[1] + to_place * (dy - state[3])
    state[2], state[3] = state[2] + to_velocity * (dx - state[2]), state[3] + to_velocity * (dy - state[3])
    state[4] -= to_place * state[5]
    state[5], state[6] = state[5] * (1 - to_velocity), state[6] * (1 - to_velocity)
    return 0.1 + 0.9 * min(_density(squared, expected, 1e9) / _density(dx**2 + dy**2, anybody, 1e9), 3)


@njit(cache=True, nogil=True)
def _follow(
    states: Floats, grid: Grid, marks: Ints, middles: Floats, body: Floats, spots: Floats, renewed: int,
    scales: tuple[float, float, float, float, float], odds: Floats, shares: Floats, after: Floats,
) -> None:  # fmt: skip
    """Both filters and the spots, up to a tracklet and then along it."""
    noise, size, wander, speed, area = scales
    x, y, turning, anywhere = middles[0, 0], middles[0, 1], (TURNING * speed) ** 2, np.exp(-TELEPORT)
    for i in range(len(states)):
        state, steady = after[i], after[i, STEADY:]
        by_flow = by_velocity = 0.0
        if states[i, VARIANCE] > 0:
            variance = _ride(states[i], grid, marks[0], BODY * size, wander)
            for entry in range(len(state)):
                state[entry] = states[i, entry]
            by_flow = _density((x - state[X]) ** 2 + (y - state[Y]) ** 2, variance + noise, area)
            squared, expected = _steady(steady, marks[0] - state[SEEN], x, y, noise, turning)
            by_velocity = _density(squared, expected, area)
            shares[0, i], shares[1, i] = _shares_near(state, body, SPOT_REACH * size)
            _see(state, variance, x, y, noise)
        odds[i] = np.log((by_flow + by_velocity) / 2 + anywhere)
        # A filter that was far wrong starts again.
        if by_flow < max(0.01 * by_velocity, anywhere):
            state[X], state[Y], state[VARIANCE], state[FRAME], state[SEEN] = x, y, noise, marks[0], marks[0]
        if by_velocity < max(0.01 * by_flow, anywhere):
            steady[0], steady[1], steady[2], steady[3], steady[4], steady[5], steady[6] = x, y, 0, 0, noise, 0, speed**2
        if grid[3] <= marks[0] < grid[3] + len(grid[0]):
            dx, dy = flow_at(grid, marks[0], x, y)
            odds[i] += np.log(_steer(steady, dx, dy, speed))
        for mark in range(1, 3):
            frames = 1.0 * (marks[mark] - marks[mark - 1])
            if frames > 0:
                variance = _ride(state, grid, marks[mark], BODY * size, wander)
                _see(state, variance, middles[mark, 0], middles[mark, 1], noise * max(LASTING / frames, 1))
                _steady(steady, frames, middles[mark, 0], middles[mark, 1], noise, turning)
        fresh = 3 * renewed if states[i, VARIANCE] > 0 else len(state)
        for entry in range(len(spots) - 1, -1, -1):
            state[SPOTS + entry] = spots[entry] if entry < fresh else state[SPOTS + entry - fresh]
