"""Mixing body-part sequences (Cherian et al., CVPR 2014): each limb takes its own best path through the candidates."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.flow.sampling import fastest_motion, motion_at
from pose_pipeline.algorithms.numerics.geometry import centres, lengths
from pose_pipeline.algorithms.numerics.viterbi import cheapest_path
from pose_pipeline.algorithms.options import PAPER_WEIGHTS, MixingWeights
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

SEEN_PARENT = 0.7
"""A limb hangs from its parent only if that is seen in this share of its frames."""


@dataclass(frozen=True)
class MixedLimbs:
    """One subject's limbs in the T frames that have candidates. Limb k ends at keypoint k; the root's is a point."""

    frame: Ints
    choice: Ints
    """(T, K) the row of the candidate that each limb came from; -1 where none has the keypoint."""
    points: Floats
    """(T, K, 2) the pose: each limb's far end."""
    cost: Floats
    """(T, K) what each choice adds to the cost of its limb's path."""


def mix_limbs(
    candidates: Candidates,
    skeleton: Skeleton,
    scale_px: float,
    flow: FlowFields = NO_FLOW,
    weights: MixingWeights = PAPER_WEIGHTS,
) -> MixedLimbs:
    """Eq. 6 for one subject's candidates, from the root of the tree outwards."""
    frames, place = np.unique(candidates.frame, return_inverse=True)
    choice, cost = np.full((len(frames), len(skeleton)), -1), np.full((len(frames), len(skeleton)), np.nan)
    pose = np.full((len(frames), len(skeleton), 2), np.nan, np.float32)
    pose_cost = _pose_cost(candidates, weights)
    fastest = np.maximum(fastest_motion(flow, frames), 1.0) if weights.motion else np.ones(len(frames))
    for child in skeleton.top_down:
        rows, parent = _offered(candidates, place, child), skeleton.parents[child]
        t, end = place[rows], candidates.points[rows, child]
        node = pose_cost[rows] - weights.confidence * np.log(np.maximum(candidates.confidence[rows, child], 1e-3))
        # A limb whose start comes and goes would jump with it, so it is followed as a point.
        if parent >= 0 and np.isfinite(pose[t, parent, 0]).sum() < SEEN_PARENT * len(t):
            parent = -1
        if parent < 0:
            joints, fractions = end[:, None], np.ones((1, 1), np.float32)
        else:
            start, attached = candidates.points[rows, parent], pose[t, parent]
            node += weights.attachment * np.nan_to_num(lengths(start - attached) / scale_px) ** 2
            start = np.where(np.isnan(start), np.where(np.isnan(attached), end, attached), start)
            along = np.linspace(0, 1, weights.dense_points + 2, dtype=np.float32)
            joints, fractions = np.stack([start, end], axis=1), np.stack([1 - along, along], axis=1)
        # One product on flat rows of x, y, x, y … is many times faster than a stack of small products.
        blend = np.kron(fractions, np.eye(2, dtype=np.float32))
        flat = joints.reshape(len(rows), blend.shape[1])
        points = (flat @ blend.T).reshape(len(rows), len(fractions), 2)
        motion = motion_at(flow, frames[t], points, weights.patch_px)
        if weights.motion and parent >= 0 and child not in skeleton.parents:
            node -= weights.motion * lengths(motion[:, 1:]).sum(axis=1) / fastest[t]
        steps = _step_terms(flat / scale_px, blend, motion.reshape(len(rows), len(blend)) / scale_px, weights)
        path, paid = cheapest_path(frames[t], node, *steps, cap=weights.step_cap)
        choice[t[path], child], pose[t[path], child], cost[t[path], child] = rows[path], end[path], paid
    return MixedLimbs(frames, choice, pose, cost)


def whole_pose_viterbi(
    candidates: Candidates,
    scale_px: float,
    flow: FlowFields = NO_FLOW,
    weights: MixingWeights = PAPER_WEIGHTS,
) -> MixedLimbs:
    """Eq. 5: one whole candidate in each frame. Of the weights it uses those of the flow and the pose's cost."""
    points = np.where(np.isnan(candidates.points), centres(candidates.points)[:, None], candidates.points)
    carried = points + motion_at(flow, candidates.frame, points, weights.patch_px)
    shape = len(points), 2 * points.shape[1]
    arrival, departure = (each.reshape(shape) * np.sqrt(weights.flow) / scale_px for each in (points, carried))
    node = _pose_cost(candidates, weights)
    path, cost = cheapest_path(candidates.frame, node, arrival, departure, 0, weights.step_cap)
    return _whole(candidates, path, cost)


def single_image_pose(candidates: Candidates) -> MixedLimbs:
    """Each frame's best candidate, with no regard to time."""
    best = np.flatnonzero(candidates.rank == 0)
    return _whole(candidates, best, -np.log(np.maximum(candidates.score[best], 1e-30)))


def _whole(candidates: Candidates, rows: Ints, cost: Floats) -> MixedLimbs:
    points = candidates.points[rows]
    there = np.isfinite(points[..., 0])
    choice, costs = np.where(there, rows[:, None], -1), np.where(there, cost[:, None], np.nan)
    return MixedLimbs(candidates.frame[rows], choice, points, costs)


def _pose_cost(candidates: Candidates, weights: MixingWeights) -> Floats:
    return -weights.pose * np.log(np.maximum(candidates.score, 1e-30))


def _offered(candidates: Candidates, place: Ints, keypoint: int) -> Ints:
    """The rows that have the keypoint. Where a person placed it, theirs is the only choice."""
    pinned = candidates.pinned[:, keypoint]
    free = np.bincount(place, pinned)[place] == 0 if pinned.any() else True
    return np.flatnonzero(np.isfinite(candidates.points[:, keypoint, 0]) & (pinned | free))


def _step_terms(joints: Floats, blend: Floats, motion: Floats, weights: MixingWeights) -> tuple[Floats, Floats, Floats]:
    """Write λ1‖B p' − B p − f‖² + λ4‖p' − p‖², for joints p and points B p, as a fixed cost plus a distance.

    The points are linear in the joints, so a QR factorisation leaves four dimensions however many points there are.
    """
    flow, dynamics = np.sqrt([weights.flow, weights.dynamics], dtype=np.float32)
    basis, triangle = np.linalg.qr(np.vstack([flow * blend, dynamics * np.eye(blend.shape[1], dtype=np.float32)]))
    arrival, shift = joints @ triangle.T, flow * motion @ basis[: len(blend)]
    fixed_cost = flow**2 * np.einsum("ij,ij->i", motion, motion) - np.einsum("ij,ij->i", shift, shift)
    return arrival, arrival + shift, np.maximum(fixed_cost, 0)
