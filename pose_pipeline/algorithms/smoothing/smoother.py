"""The flow-guided smoother: Pose-NMS's bounded data term joined to limb mixing's flow term.

For each keypoint it minimises Σ w_t ρ(‖y_t − x_t‖) + Σ λ_t ‖y_(t+1) − y_t − f_t(y_t)‖². Motion that the flow sees costs
nothing, so jitter goes and there is no lag.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from pose_pipeline.algorithms.body.plausibility import strays
from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.flow.sampling import has_flow, motion_at
from pose_pipeline.algorithms.numerics.geometry import known_quantile, lengths
from pose_pipeline.algorithms.numerics.series import bridged, dots, interpolated, neighbours
from pose_pipeline.algorithms.smoothing import noise
from pose_pipeline.algorithms.smoothing.jumps import inliers
from pose_pipeline.algorithms.smoothing.swaps import relabelled
from pose_pipeline.core.arrays import Bools, Floats, Ints, read_only
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

ROUNDS = 3
GATE_SIGMAS = 8.0
"""The robust loss ρ flattens at this many standard deviations of the jitter."""
REPAIR_DISTANCE = 0.2
"""A point that ends more than this share of the subject's size from its detection counts as repaired."""


@dataclass(frozen=True)
class Smoothed:
    points: Floats
    """(T, K, 2); NaN where a keypoint stays missing."""
    confidence: Floats
    """(T, K) the detector's confidence. A repaired or filled point gets half that of its neighbours in time."""
    origin: Ints
    """(T, K) an `Origin`."""


def smooth(
    points: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    size_px: float,
    flow: FlowFields = NO_FLOW,
    *,
    start: int = 0,
    confidence: Floats | None = None,
    pinned: Bools | None = None,
    swapped: Bools | None = None,
    least_confidence: float = 0.0,
    max_gap_s: float = 1.0,
    strength: float = 1.0,
    undo_swaps: bool = True,
    drop_jumps: bool = True,
) -> Smoothed:
    """Repair, smooth and fill one track's (T, K, 2) points, which are NaN where missing and begin at frame `start`.

    The weights come from the data; `strength` multiplies λ. A gap is filled only if the believed points on both sides
    are at most `max_gap_s` apart. A point below `least_confidence` counts only inside such a gap, and if it lies on the
    path. `pinned` points do not move. `swapped` marks points that an earlier step took from their mirror keypoint.
    """
    points = np.asarray(points, np.float32)
    confidence = np.isfinite(points[..., 0]) * (np.float32(1) if confidence is None else confidence)
    pinned = np.zeros(confidence.shape, bool) if pinned is None else pinned
    given = np.isfinite(points[..., 0]) & ((confidence >= least_confidence) | pinned)
    own = np.arange(len(skeleton))
    believed = kept = given
    given_as = np.where(given & (swapped if swapped is not None else False), skeleton.mirrored, own)
    if undo_swaps:
        named = relabelled(_only(points, given), confidence, pinned, skeleton, time_s, size_px, flow, start)
        right = np.arange(len(points))[:, None], named.source
        believed, confidence = np.isfinite(named.points[..., 0]), named.confidence
        points = np.where((believed | (named.source < 0))[..., None], named.points, points[right])
        given_as = np.where(named.source < 0, -1, given_as[right])
    usual_confidence = np.fmax(known_quantile(np.where(believed, confidence, np.nan), 0.5), 1e-3)
    weight = np.clip(confidence / usual_confidence, 1e-3, 1)
    if drop_jumps:
        kept = inliers(_only(points, believed), weight, pinned, flow, start, size_px)
    before, after = neighbours(kept)
    anchored = (before >= 0) & (after < len(kept))
    present = anchored & bridged(believed, time_s, max_gap_s)
    doubted = present & ~believed & np.isfinite(points[..., 0])
    path, near = _solve(points, weight, believed, kept, doubted, pinned, flow, start, strength)
    used = kept | (doubted & near)
    # An estimated point that lies far from the body is worse than a missing one.
    present &= ~strays(path, present & ~used, used, size_px)
    origin = np.where(used, Origin.DETECTED, Origin.FILLED).astype(np.int8)
    moved = (given_as != own) | (lengths(path - points) > REPAIR_DISTANCE * size_px)
    origin[(used & moved) | (~used & (believed | given))] = Origin.REPAIRED
    confidence = np.where(used, confidence, interpolated(confidence, kept) / 2)
    return Smoothed(_only(path, present), np.where(present, confidence, 0).astype(np.float32), origin)


def _only(points: Floats, wanted: Bools) -> Floats:
    return np.where(wanted[..., None], points, np.float32(np.nan))


def _solve(
    points: Floats, weight: Floats, believed: Bools, kept: Bools, doubted: Bools, pinned: Bools,
    flow: FlowFields, start: int, strength: float,
) -> tuple[Floats, Bools]:  # fmt: skip
    """Iteratively reweighted least squares. Returns the path, and which points lie within its gate."""
    frames, x = start + np.arange(len(points)), np.nan_to_num(points)
    seen_by_flow = has_flow(flow, frames)
    measured = kept & np.roll(kept, -1, axis=0)
    measured[-1] = False
    path = interpolated(x, kept)
    # Without flow, a missing keypoint moves with the rest of the body.
    body = np.zeros_like(path)
    if not seen_by_flow[:-1].all():
        # With a mean, one keypoint that flits between two animals would drag every gap along with it.
        with_body = np.nan_to_num(known_quantile(_only(np.roll(path, -1, axis=0) - path, measured), 0.5, axis=1))
        body = with_body[:, None] * (~measured & ~seen_by_flow[:, None])[..., None]
    drift: Floats = motion_at(flow, frames, path) + body
    if not kept.all():
        path = solve_chain(x, kept * 1e6, drift, np.ones(kept.shape))
        drift = motion_at(flow, frames, path) + body
    at_middle = motion_at(flow, frames, known_quantile(path, 0.5, axis=1)[:, None])
    blend = noise.FlowBlend.fit(path, kept, drift, at_middle)
    drift = blend(drift, at_middle)
    steps = np.diff(path, axis=0, append=path[-1:] + drift[-1:]) - drift
    jitter = noise.jitter_variance(_only(steps, measured))
    jitter += noise.outlier_variance(np.where(believed, lengths(x - path), np.nan), kept)
    stiffness = max(strength, 1e-9) * noise.ERROR_INFLATION / noise.motion_variance(steps, drift, jitter, seen_by_flow)
    trust = np.where(pinned, 1e9, weight) / jitter
    closeness = kept * 1.0
    for _ in range(ROUNDS):
        path = solve_chain(x, trust * closeness, drift, stiffness)
        miss = dots(x - path, x - path) / (GATE_SIGMAS**2 * jitter + 1)
        closeness = (believed | doubted) / (1 + miss) ** 2
        drift = blend(motion_at(flow, frames, path) + body, at_middle)
    exact = pinned if strength else kept
    return np.where(exact[..., None], points, path), miss < 1


def solve_chain(x: Floats, weight: Floats, drift: Floats, stiffness: Floats) -> Floats:
    """(T, K, 2) the y that minimises Σ weight_t ‖y_t − x_t‖² + Σ stiffness_t ‖y_(t+1) − y_t − drift_t‖²."""
    y = np.empty(x.shape, np.float32)
    x, weight, drift, stiffness = (read_only(each, np.float32) for each in (x, weight, drift, stiffness))
    _thomas(x, weight, drift, stiffness, y)
    return y


@njit(cache=True, nogil=True)
def _thomas(x: Floats, weight: Floats, drift: Floats, stiffness: Floats, y: Floats) -> None:
    """Solve the tridiagonal system by a forward filter and a backward pass, which is exact for any weights."""
    mean, precision = np.zeros(x.shape), np.zeros(weight.shape)
    for t in range(len(x)):
        for k in range(x.shape[1]):
            prior = 0.0
            if t > 0:
                prior = precision[t - 1, k] * stiffness[t - 1, k] / (precision[t - 1, k] + stiffness[t - 1, k])
            precision[t, k] = prior + weight[t, k]
            gain = weight[t, k] / precision[t, k] if precision[t, k] > 0 else 1.0
            for d in range(2):
                expected = mean[t - 1, k, d] + drift[t - 1, k, d] if t > 0 else 0.0
                mean[t, k, d] = expected + gain * (x[t, k, d] - expected)
    for t in range(len(x) - 1, -1, -1):
        for k in range(x.shape[1]):
            for d in range(2):
                if t < len(x) - 1:
                    gain = stiffness[t, k] / (precision[t, k] + stiffness[t, k])
                    mean[t, k, d] += gain * (mean[t + 1, k, d] - drift[t, k, d] - mean[t, k, d])
                y[t, k, d] = mean[t, k, d]
