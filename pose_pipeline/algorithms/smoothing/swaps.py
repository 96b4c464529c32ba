"""Finding the frames in which a detector swapped the labels of two of a track's keypoints."""

import numpy as np

from pose_pipeline.algorithms.flow.sampling import motion_at
from pose_pipeline.algorithms.numerics.geometry import known_mean, lengths
from pose_pipeline.algorithms.numerics.viterbi import cheapest_path
from pose_pipeline.algorithms.smoothing.steps import JUMP_CAP, ordinary_steps, unexplained_steps
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields

SWAP_COST = 0.3
"""Overruling the detector's labels costs this much per frame, in units of an ordinary step."""


def unswapped(
    points: Floats, pinned: Bools, pairs: tuple[tuple[int, int], ...], flow: FlowFields, start: int, size_px: float
) -> Ints:
    """(T, K) for each keypoint, the index of the detected point that really belongs to it.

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
    frame = np.arange(len(seen)).repeat(2)
    path, _ = cheapest_path(frame, node.ravel(), arrival.reshape(-1, 1), departure.reshape(-1, 1))
    return seen[path % 2 == 1]
