"""The kernels of the `motion` model. A subject's two Kalman filters and its spots are one row of numbers."""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.flow.sampling import Grid, flow_at
from pose_pipeline.core.arrays import Floats, Ints

X, Y, VARIANCE, FRAME, SEEN, DRIFT_X, DRIFT_Y, STEADY, SPOTS = 0, 1, 2, 3, 4, 5, 6, 7, 14
"""Indices into a state. The flow filter has a position at FRAME, the frame last SEEN, and the drift since.
STEADY starts the velocity filter's position, velocity and covariance, and SPOTS each spot's x, y and keypoint."""
SPOT_COUNT = 12
SPOT_REACH = 0.08
"""A spot within this many subject sizes of a keypoint is on that body."""
TELEPORT_COST = 14.0
"""Log odds against a subject appearing far from where both filters expect it."""
FLOW_RADIUS = 0.06
"""The flow is averaged at this distance around a subject's middle, in subject sizes."""
FLOW_ERROR = 0.2
"""The flow's error, as a share of the distance that it has carried a subject."""
VELOCITY_NOISE, FLOW_NOISE = 0.07, 0.3
"""The change of velocity in a frame, and the flow's error in measuring it, as shares of the subjects' speed."""
ERROR_FRAMES = 4.0
"""A detector's error lasts about this many frames, so a tracklet gives one measurement per so many frames."""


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
    """The density of Student's t in the plane, with 4 degrees of freedom, divided by the uniform density."""
    variance = min(variance, area / 12)
    return area / (2 * np.pi * variance) / (1 + squared / (4 * variance)) ** 3


@njit(cache=True, nogil=True)
def _predict_by_flow(state: Floats, grid: Grid, until: int, reach: float, wander: float) -> float:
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
def _update_position(state: Floats, variance: float, x: float, y: float, noise: float) -> None:
    """Update the flow filter with a measured position, in place. A surprising measurement counts for less."""
    squared = (x - state[X]) ** 2 + (y - state[Y]) ** 2
    gain = variance / (variance + noise * (4 + squared / (variance + noise)) / 6)
    state[X], state[Y] = state[X] + gain * (x - state[X]), state[Y] + gain * (y - state[Y])
    state[VARIANCE], state[SEEN], state[DRIFT_X], state[DRIFT_Y] = (1 - gain) * variance, state[FRAME], 0.0, 0.0


@njit(cache=True, nogil=True)
def _velocity_step(
    state: Floats, frames: float, x: float, y: float, noise: float, turning: float
) -> tuple[float, float]:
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
def _update_velocity(state: Floats, dx: float, dy: float, speed: float) -> float:
    """Update the velocity filter with the flow at an instance, in place.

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
def follow_tracklet(
    states: Floats, grid: Grid, marks: Ints, middles: Floats, body: Floats, spots: Floats, renewed: int,
    scales: tuple[float, float, float, float, float], odds: Floats, shares: Floats, after: Floats,
) -> None:  # fmt: skip
    """Advance each state to a tracklet and along it. Fill in the link's `odds`, spot `shares` and state `after`."""
    noise, size, wander, speed, area = scales
    x, y, turning, anywhere = middles[0, 0], middles[0, 1], (VELOCITY_NOISE * speed) ** 2, np.exp(-TELEPORT_COST)
    for i in range(len(states)):
        state, steady = after[i], after[i, STEADY:]
        by_flow = by_velocity = 0.0
        if states[i, VARIANCE] > 0:
            variance = _predict_by_flow(states[i], grid, marks[0], FLOW_RADIUS * size, wander)
            for entry in range(len(state)):
                state[entry] = states[i, entry]
            by_flow = _density((x - state[X]) ** 2 + (y - state[Y]) ** 2, variance + noise, area)
            squared, expected = _velocity_step(steady, marks[0] - state[SEEN], x, y, noise, turning)
            by_velocity = _density(squared, expected, area)
            shares[0, i], shares[1, i] = _shares_near(state, body, SPOT_REACH * size)
            _update_position(state, variance, x, y, noise)
        odds[i] = np.log((by_flow + by_velocity) / 2 + anywhere)
        # A filter that was far wrong starts again.
        if by_flow < max(0.01 * by_velocity, anywhere):
            state[X], state[Y], state[VARIANCE], state[FRAME], state[SEEN] = x, y, noise, marks[0], marks[0]
        if by_velocity < max(0.01 * by_flow, anywhere):
            steady[0], steady[1], steady[2], steady[3], steady[4], steady[5], steady[6] = x, y, 0, 0, noise, 0, speed**2
        if grid[3] <= marks[0] < grid[3] + len(grid[0]):
            dx, dy = flow_at(grid, marks[0], x, y)
            odds[i] += np.log(_update_velocity(steady, dx, dy, speed))
        for mark in range(1, 3):
            frames = 1.0 * (marks[mark] - marks[mark - 1])
            if frames > 0:
                variance = _predict_by_flow(state, grid, marks[mark], FLOW_RADIUS * size, wander)
                inflated = noise * max(ERROR_FRAMES / frames, 1)
                _update_position(state, variance, middles[mark, 0], middles[mark, 1], inflated)
                _velocity_step(steady, frames, middles[mark, 0], middles[mark, 1], noise, turning)
        fresh = 3 * renewed if states[i, VARIANCE] > 0 else len(state)
        for entry in range(len(spots) - 1, -1, -1):
            state[SPOTS + entry] = spots[entry] if entry < fresh else state[SPOTS + entry - fresh]
