"""Finding a track's wrong points: those that traded places, and those that jumped away and came back.

Points are one track's (T, K, 2) in consecutive frames, NaN where missing. Costs are in units of one frame's evidence.
"""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.geometry import known_mean, known_quantile, lengths
from pose_pipeline.algorithms.motion import Grid, flow_at, frozen, grid_of, motion_at
from pose_pipeline.algorithms.series import dots, interpolated, running_max, running_sum
from pose_pipeline.algorithms.viterbi import cheapest_path
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields

HORIZON = 96
"""The longest run of wrong points that is repaired, in frames."""
JUMP_CAP = 20.0
"""The most that one jump costs, so a plausible run of twice as many frames is always believed."""
LEAP_CAP = 2.0
"""The same for a jump of the whole body that the picture does not rule out."""
SWAP_COST = 0.3
"""For each frame in which a detector's labels are overruled."""
LEAST_STEP = 0.015
"""Of the subject's size: steps this small are ordinary for any keypoint."""
COHERENCE = 0.5
"""Steps that correlate this well with their neighbours are motion."""
RUN_COST = 4.0
"""Of leaving out a run, besides its evidence."""
REFERENCE_KEYPOINTS = 12


def unexplained_steps(points: Floats, flow: FlowFields, start: int) -> Floats:
    """(T, K, 2) each point's step to the next frame, less the flow; NaN if it is missing in either.

    For a keypoint that is seldom seen twice running, a step across a gap counts too, shared out over its frames.
    """
    known = np.isfinite(points[..., 0])
    steps = np.diff(interpolated(points, known), axis=0, append=np.full_like(points[:1], np.nan))
    steps -= motion_at(flow, start + np.arange(len(points)), points)
    followed = known & np.roll(known, -1, axis=0)
    counted = np.where(2 * followed.sum(axis=0) > known.sum(axis=0), followed, known)
    return np.where(counted[..., None], steps, np.float32(np.nan))


def ordinary_steps(steps: Floats, size_px: float) -> Floats:
    """(T, K) how long an unexplained step is when nothing is wrong.

    It is larger where steps continue each other, as those of a limb do that beats unseen by the flow.
    """
    length, glide = lengths(steps), _coherent_motion(np.nan_to_num(steps))
    usual = np.fmax(np.fmin(known_quantile(length, 0.9), 4 * known_quantile(length, 0.7)), LEAST_STEP * size_px)
    return np.maximum(np.maximum(usual, known_quantile(glide, 0.9)), 1.5 * glide)


def _coherent_motion(steps: Floats) -> Floats:
    """(T, K) the length of (T, K, 2) steps wherever they continue each other, and 0 elsewhere.

    A step of any swing slower than a quarter of the frame rate points the way of its two neighbours together. A
    detector's errors do not: they go out and come back.
    """
    around = np.roll(steps, 1, axis=0) + np.roll(steps, -1, axis=0)
    energy, along, spread = (
        running_sum(dots(*pair), 3, 3) for pair in ((steps, steps), (steps, around), (around, around))
    )
    coherent = along > COHERENCE * np.sqrt(np.maximum(energy * spread, 0)) + 1e-6
    return running_max(np.sqrt(np.maximum(energy, 0) / 7) * coherent, 3)


def implausibility(points: Floats, size_px: float) -> Floats:
    """(T, K) from 0 to 1: how unusual, among these poses, a point's distances to some other keypoints are."""
    distance = _distances(points)
    low, high = (known_quantile(distance[:: len(points) // 128 + 1], share) for share in (0.2, 0.8))
    beyond = (np.abs(distance - (low + high) / 2) / (high - low + 0.03 * size_px) - 1) / 2
    return np.nan_to_num(np.minimum(2 * known_mean(np.clip(beyond, 0, 1), axis=1), 1))


def strays(points: Floats, guessed: Bools, detected: Bools, size_px: float) -> Bools:
    """(T, K) the `guessed` points that are too far from a third or more of their pose's `detected` ones."""
    seen, t = np.where(detected[..., None], points, np.float32(np.nan)), np.flatnonzero(guessed.any(axis=1))
    longest = 1.1 * known_quantile(_distances(seen[:: len(seen) // 128 + 1]), 0.9) + 0.1 * size_px
    beyond = _distances(points[t], seen[t]) - longest
    far = np.zeros_like(guessed)
    far[t] = guessed[t] & (3 * (beyond > 0).sum(axis=1) >= np.maximum(np.isfinite(beyond).sum(axis=1), 1))
    return far


def _distances(points: Floats, origins: Floats | None = None) -> Floats:
    """(T, some, K) from some keypoints, of `origins` if that is given, to all the others."""
    count = points.shape[1]
    some = np.linspace(0, count - 1, min(count, REFERENCE_KEYPOINTS)).astype(int)
    x, y = np.ascontiguousarray(np.moveaxis(points, -1, 0))
    start = (points if origins is None else origins)[:, some, None]
    distance = np.sqrt((start[..., 0] - x[:, None]) ** 2 + (start[..., 1] - y[:, None]) ** 2)
    distance[:, np.arange(len(some)), some] = np.nan
    return distance


def unswapped(
    points: Floats, pinned: Bools, pairs: tuple[tuple[int, int], ...], flow: FlowFields, start: int, size_px: float
) -> Ints:
    """(T, K) which of the given keypoints each really is.

    It tries the mirror `pairs`, and any two keypoints, such as head and tail, that are seen to jump on to each other.
    """
    label = np.broadcast_to(np.arange(points.shape[1]), points.shape[:2]).copy()
    steps = unexplained_steps(points, flow, start)
    ordinary = ordinary_steps(steps, size_px)
    carried = points + motion_at(flow, start + np.arange(len(points)), points)
    for pair in dict.fromkeys([*pairs, *_crossed(points, carried, lengths(steps) > 3 * ordinary)]):
        columns = list(pair)
        now = np.arange(len(points))[:, None], label[:, columns]
        swapped = _swapped(points[now], carried[now], ordinary[:, columns].max(axis=1), np.any(pinned[now], axis=1))
        label[swapped[:, None], columns] = label[swapped[:, None], columns[::-1]]
    return label


def _crossed(points: Floats, carried: Floats, jumps: Bools) -> list[tuple[int, int]]:
    t, leaver = np.nonzero(jumps)
    distance = np.nan_to_num(lengths(points[t + 1] - carried[t, leaver, None]), nan=np.inf)
    arrival = distance.argmin(axis=1)
    moves = set(zip(t.tolist(), leaver.tolist(), arrival.tolist(), strict=True))
    return sorted({(one, other) for frame, one, other in moves if one < other and (frame, other, one) in moves})


def _swapped(pair: Floats, carried: Floats, ordinary: Floats, pinned: Bools) -> Ints:
    """The frames in which two keypoints (T, 2, 2) have each other's label: the cheapest path through two states."""
    seen = np.flatnonzero(np.isfinite(pair[..., 0]).any(axis=1))
    scale = (ordinary[seen[1:]] * np.sqrt(np.diff(seen)))[:, None]
    stay, trade = (
        np.nan_to_num(known_mean(np.minimum(lengths(arrived - carried[seen[:-1]]) / scale, JUMP_CAP), axis=1), nan=3)
        for arrived in (pair[seen[1:]], pair[seen[1:], ::-1])
    )
    if not (trade < stay).any():
        return seen[:0]
    # On a line, the two states lie √|evidence| apart, and a step aims at the state that the evidence favours.
    apart, state = np.sqrt(2 * np.abs(stay - trade)), np.array([0, 1])
    arrival = np.append(0, apart)[:, None] * state
    departure = np.append(apart, 0)[:, None] * (state ^ np.append(trade < stay, False)[:, None])
    node = np.where(pinned[seen], 1e6, SWAP_COST)[:, None] * state
    path, _ = cheapest_path(
        np.arange(len(seen)).repeat(2), node.ravel(), arrival.reshape(-1, 1), departure.reshape(-1, 1)
    )
    return seen[path % 2 == 1]


def inliers(points: Floats, weight: Floats, pinned: Bools, flow: FlowFields, start: int, size_px: float) -> Bools:
    """(T, K) the points to keep. A run is dropped where leaving it out saves more in jumps than its evidence is worth.

    A point's evidence is its `weight`, about 1, and less if the pose is then implausible.
    """
    known = np.isfinite(points[..., 0])
    steps = unexplained_steps(points, flow, start)
    ordinary = ordinary_steps(steps, size_px)
    jumps = (lengths(steps) > 2 * ordinary) & np.roll(known, -1, axis=0)
    evidence = np.where(pinned, 1e6, weight * (1 - 0.8 * implausibility(points, size_px)))
    cap = np.where(_leaps(points, steps, jumps, flow, start), LEAP_CAP, JUMP_CAP)
    continues = np.isfinite(steps[..., 0]) & np.roll(known, -1, axis=0) & ~jumps
    opens = known & ~np.roll(continues, 1, axis=0)
    kept, total = np.zeros_like(known), np.cumsum(np.where(known, evidence, 0), axis=0, dtype=float)
    run_of = np.cumsum(opens, axis=0) - 1
    for k in np.flatnonzero(known.any(axis=0)):
        first, last = np.flatnonzero(opens[:, k]), np.flatnonzero(known[:, k] & ~continues[:, k])
        chosen = np.zeros(len(first), bool)
        x, step, evidence = frozen(points[:, k], np.float32), frozen(ordinary[:, k], np.float32), total[last, k]
        _choose_runs(first.copy(), last.copy(), x, step, cap, np.append(0.0, evidence), grid_of(flow), start, chosen)
        kept[:, k] = known[:, k] & chosen[run_of[:, k]]
    return kept


def _leaps(points: Floats, steps: Floats, jumps: Bools, flow: FlowFields, start: int) -> Bools:
    """(T,) where the whole body jumps as one, and the picture, if there is one, is disturbed where it was."""
    counted = np.isfinite(steps[..., 0]).sum(axis=1)
    t = np.flatnonzero((jumps.sum(axis=1) >= 0.75 * counted) & (counted >= (points.shape[1] + 1) // 2))
    common = known_mean(steps[t], axis=1)
    leaps = np.zeros(len(points), bool)
    leaps[t] = known_mean(lengths(steps[t] - common[:, None]), axis=1) < 0.5 * lengths(common)
    if len(flow) and len(t):
        motion = motion_at(flow, start + np.arange(len(points)), points)
        change = known_mean(lengths(motion - np.roll(motion, 2, axis=0)) + 0 * points[..., 0], axis=1)
        leaps &= change > 0.3 + 3 * known_quantile(change, 0.5)
    return leaps


@njit(cache=True, nogil=True)
def _choose_runs(
    first: Ints, last: Ints, x: Floats, ordinary: Floats, cap: Floats, evidence: Floats, grid: Grid, start: int,
    chosen: Bools,
) -> None:  # fmt: skip
    """Minimise Σ evidence of runs left out + Σ min(cap, ‖jump less flow‖ / ordinary step) between runs kept.

    The cost of a jump is its length, so skipping the middle of a fast move saves nothing. A frame in which the point
    was missing allows one ordinary step. `evidence` is cumulative.
    """
    cost, previous = np.empty(len(first)), np.full(len(first), -1)
    for run in range(len(first)):
        cost[run] = 2 * evidence[run]
    best, least = 0, np.inf
    for run in range(len(first)):
        t = last[run]
        u, v, unseen = x[t, 0], x[t, 1], 0
        for later in range(run + 1, len(first)):
            gap, unseen = first[later] - last[run], unseen + first[later] - last[later - 1] - 1
            price = cost[run] + evidence[later] - evidence[run + 1]
            if gap <= HORIZON:
                while t < first[later]:
                    dx, dy = flow_at(grid, start + t, u, v)
                    u, v, t = u + dx, v + dy, t + 1
                jump = np.hypot(x[t, 0] - u, x[t, 1] - v) / max(ordinary[last[run]], ordinary[t])
                jump = max(jump - gap / 4 - unseen, 0)
                price += jump + RUN_COST if later > run + 1 else min(jump, cap[t - 1] if gap == 1 else JUMP_CAP)
            elif later > run + 1:
                break
            if price < cost[later]:
                cost[later], previous[later] = price, run
            if evidence[later + 1] - evidence[run + 1] > 4 * JUMP_CAP:
                break
        if cost[run] + 2 * (evidence[-1] - evidence[run + 1]) < least:
            best, least = run, cost[run] + 2 * (evidence[-1] - evidence[run + 1])
    while best >= 0:
        chosen[best], best = True, previous[best]
