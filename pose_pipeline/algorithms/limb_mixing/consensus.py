"""Pose-NMS for each keypoint alone: where the candidates of nearby frames, carried along the flow, agree most.

A weak detector is right about different limbs in different frames, so no whole pose gathers its good guesses.
"""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.flow.sampling import motion_at
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Floats, read_only
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.flow import FlowFields

VOTES_PER_FRAME = 10
"""This many of each frame's best candidates vote."""
SCORE_POWER = 3.0
"""Within a frame, a vote's weight is proportional to this power of its score."""
RADIUS = 0.15  # A vote counts within this share of the subject's size.
DISAGREEMENT_PER_FRAME = 0.004
"""One more frame on each side votes for each such share of the size by which successive best poses disagree."""
MAX_FRAME_OFFSET = 10
MEAN_SHIFTS = 2


def consensus(candidates: Candidates, flow: FlowFields, size_px: float) -> Candidates:
    """Return one subject's best candidate in each frame, with every keypoint moved to the mode of its votes."""
    voters = candidates[candidates.rank < VOTES_PER_FRAME]
    best, t = voters[voters.rank == 0], voters.frame - voters.frame[0]
    points = np.full((t[-1] + 1, VOTES_PER_FRAME, *voters.points.shape[1:]), np.nan, np.float32)
    weight = np.zeros(points.shape[:2], np.float32)
    top = np.maximum(best.score[np.cumsum(voters.rank == 0) - 1], 1e-20)
    share = (voters.score / top) ** SCORE_POWER + 1e-9
    points[t, voters.rank], weight[t, voters.rank] = voters.points, np.sqrt(top) * share / np.bincount(t, share)[t]

    miss = lengths(best.points[:-1] + motion_at(flow, best.frame[:-1], best.points[:-1]) - best.points[1:])
    miss = np.minimum(miss[np.isfinite(miss) & (np.diff(best.frame) == 1)[:, None]] / size_px, RADIUS)
    reach = min(int(miss.sum() / max(len(miss), 1) / DISAGREEMENT_PER_FRAME), MAX_FRAME_OFFSET, len(points) - 1)

    modes = np.empty(points[:, 0].shape, np.float32)
    votes, weights = _carried(points, weight, flow, int(best.frame[0]), reach)
    _modes(read_only(votes, np.float32), read_only(weights, np.float32), RADIUS * size_px, modes)
    found = modes[best.frame - best.frame[0]]
    return Candidates.of(found, frame=best.frame, confidence=best.confidence, score=best.score, source=Source.CENTROID)


def _carried(points: Floats, weight: Floats, flow: FlowFields, start: int, reach: int) -> tuple[Floats, Floats]:
    """Carry votes along the flow. Return them as (T, K, 2 · reach + 1, votes, 2), with weights that fade in time."""
    count, _, keypoints, _ = points.shape
    votes = np.full((count, keypoints, 2 * reach + 1, VOTES_PER_FRAME, 2), np.nan, np.float32)
    weights = np.zeros((count, 2 * reach + 1, VOTES_PER_FRAME), np.float32)
    for direction in (1, -1):
        moving = points.reshape(count, -1, 2)
        for step in range(reach + 1):
            source, target = (slice(0, count - step), slice(step, count))[::direction]
            votes[target, :, reach + direction * step] = moving.reshape(points.shape)[source].swapaxes(1, 2)
            weights[target, reach + direction * step] = weight[source] * np.exp(-2 * (step / max(reach, 1)) ** 2)
            field = start + np.arange(count) + direction * step - (direction < 0)
            moving = moving + direction * motion_at(flow, field, moving)
    return votes, weights


@njit(cache=True, nogil=True)
def _modes(votes: Floats, weights: Floats, radius: float, modes: Floats) -> None:
    """Mean shift with the kernel (1 − d²/r²)²: one step from each frame's best vote, then more from the densest."""
    frames = votes.shape[2]
    for t in range(len(votes)):
        for k in range(votes.shape[1]):
            cast = votes[t, k]
            most, mode_x, mode_y = 0.0, np.nan, np.nan
            for seed in range(frames + MEAN_SHIFTS):
                x, y = (cast[seed, 0, 0], cast[seed, 0, 1]) if seed < frames else (mode_x, mode_y)
                total = sum_x = sum_y = 0.0
                for s in range(frames):
                    for i in range(votes.shape[3]):
                        near = 1 - ((cast[s, i, 0] - x) ** 2 + (cast[s, i, 1] - y) ** 2) / radius**2
                        if near > 0:
                            pull = weights[t, s, i] * near * near
                            total += pull
                            sum_x, sum_y = sum_x + pull * cast[s, i, 0], sum_y + pull * cast[s, i, 1]
                if total > most:
                    most, mode_x, mode_y = total, sum_x / total, sum_y / total
            modes[t, k, 0], modes[t, k, 1] = mode_x, mode_y
