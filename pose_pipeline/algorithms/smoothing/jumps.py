"""Finding runs of one track's points that jumped away and came back. A frame of evidence is the unit of cost."""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.body.plausibility import implausibility
from pose_pipeline.algorithms.flow.sampling import Grid, flow_at, grid_of, motion_at
from pose_pipeline.algorithms.numerics.geometry import known_mean, known_quantile, lengths
from pose_pipeline.algorithms.smoothing.steps import JUMP_CAP, ordinary_steps, unexplained_steps
from pose_pipeline.core.arrays import Bools, Floats, Ints, read_only
from pose_pipeline.core.flow import FlowFields

MAX_RUN_FRAMES = 96
"""The longest run of wrong points that is repaired, in frames."""
LEAP_CAP = 2.0
"""A jump of the whole body costs at most this many frames of evidence, unless the flow rules it out."""
RUN_COST = 4.0
"""Dropping a run costs this many frames of evidence, besides the evidence of the run itself."""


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
        x, step, evidence = read_only(points[:, k], np.float32), read_only(ordinary[:, k], np.float32), total[last, k]
        _choose_runs(first.copy(), last.copy(), x, step, cap, np.append(0.0, evidence), grid_of(flow), start, chosen)
        kept[:, k] = known[:, k] & chosen[run_of[:, k]]
    return kept


def _leaps(points: Floats, steps: Floats, jumps: Bools, flow: FlowFields, start: int) -> Bools:
    """(T,) whether the whole body jumps as one and the flow, if there is any, changes where the body was."""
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
            if gap <= MAX_RUN_FRAMES:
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
