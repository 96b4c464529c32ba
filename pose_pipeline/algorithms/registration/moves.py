"""The clear movements of a file's keypoints, and how well the optical flow agrees with them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import (
    extents,
    known_quantile,
    least_of_each,
    lengths,
    pairs_by_frame,
    pose_distances,
)
from pose_pipeline.algorithms.numerics.series import dots
from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource

STRIDE = 2
"""A move is a keypoint's position in three frames that are this far apart."""
LEAST_MOVE_PX = 2.0
"""A move of this length counts for half. The flow does not see much smaller ones."""
JITTER_BENDS = 2.0
"""A move counts only if it is this many times as long as its keypoint's usual bend, which jitter hardly ever is."""
MOMENTS, MOVES_PER_FRAME, POSES_PER_FRAME = 96, 16, 16
"""The flow is read at so many moments, spread over the clip. The others limit the work for one frame."""
_LEAST_SIZE_PX = 10


@dataclass(frozen=True)
class Moves(ArrayTable):
    frame: Ints
    """(N,) where each starts."""
    points: Floats
    """(N, 3, 2)"""
    weight: Floats
    """(N,) from 0 to 1: how surely it is a real movement, and not jitter or a detector's jump."""
    size_px: Floats
    """(N,) the size of its pose."""

    @classmethod
    def of(cls, poses: Candidates) -> "Moves":
        """The surest few moves of each frame. Poses are followed by nearness, so they need no identities."""
        poses = poses[(poses.rank < POSES_PER_FRAME) & (poses.frame % STRIDE == 0)]
        size = np.maximum(extents(poses.points), _LEAST_SIZE_PX)
        now, later = pairs_by_frame(poses.frame, poses.frame - STRIDE)
        nearest = least_of_each(now, pose_distances(poses.points[now], poses.points[later], size[now]))
        following = np.full(len(poses) + 1, -1)
        following[now[nearest]] = later[nearest]
        first = np.flatnonzero(following[following[:-1]] >= 0)
        rows = np.stack([first, following[first], following[following[first]]], axis=1)
        points = poses.points[rows].swapaxes(1, 2)
        net, bend = lengths(points[:, :, 2] - points[:, :, 0]), lengths(np.diff(points, 2, axis=2)[:, :, 0])
        weight = np.clip(1 - 1.5 * bend / (net + 1e-6), 0, 1) * net**2 / (net**2 + LEAST_MOVE_PX**2)
        is_beyond_jitter = net > JITTER_BENDS * known_quantile(bend, 0.5)
        weight = np.nan_to_num(weight * is_beyond_jitter * poses.confidence[rows].min(axis=1))
        pose, keypoint = np.nonzero(weight > 0.05)
        frame = poses.frame[first[pose]]
        order = np.lexsort((-weight[pose, keypoint], frame))
        kept = order[np.arange(len(order)) - np.searchsorted(frame[order], frame[order]) < MOVES_PER_FRAME]
        pose, keypoint = pose[kept], keypoint[kept]
        return cls(frame[kept], points[pose, keypoint], weight[pose, keypoint], size[first[pose]])


@dataclass(frozen=True)
class Evidence:
    """The flow at the moments when the keypoints move most clearly, and their moves."""

    frames: Ints
    fields: Floats
    """(moments, 2, rows, columns, 2) the flow summed over each half of a move, in pixels."""
    cell_px: float
    moves: Moves
    """The moves that start in `frames`."""
    leading: Moves
    """The surest move of every frame."""
    travel: Floats
    """(K,) how far each keypoint of the best pose ranges over the clip, in that pose's sizes."""

    @classmethod
    def of(cls, windows: Iterable[Candidates], flow: FlowSource, frame_count: int) -> "Evidence":
        """`windows` are the poses in order, some whole frames at a time."""
        chosen, leading, places = Moves.of(Candidates.empty(1)), [], []
        for window in windows:
            moves = Moves.of(window)
            places.append(window.points[window.rank == 0][:: len(window) // 64 + 1])
            leading.append(moves[least_of_each(moves.frame, -moves.weight)])
            chosen = _clearest(Moves.concatenate([chosen, moves[moves.frame + 2 * STRIDE < frame_count]]), frame_count)
        frames = np.unique(chosen.frame)
        fields = [flow.window(frame, frame + 2 * STRIDE) for frame in frames.tolist()]
        sums = [each.steps.reshape(2, STRIDE, *each.steps.shape[1:]).sum(axis=1) * each.step_px for each in fields]
        cell_px = fields[0].cell_px if fields else 1.0
        best = np.concatenate(places or [np.zeros((0, 1, 2))])
        size = np.fmax(known_quantile(extents(best), 0.5), _LEAST_SIZE_PX)
        travel = np.nan_to_num(lengths(known_quantile(best, 0.95) - known_quantile(best, 0.05)) / size)
        surest = Moves.concatenate([chosen[:0], *leading])
        return cls(frames, np.array(sums, np.float16), cell_px, chosen, surest, travel)

    def flow_along(self, points: Floats, frame: Ints) -> Floats:
        """(..., N, 2) what the flow says of each of (..., N, 3, 2) moves that start at (N,) of the `frames`."""
        middles = (points[..., 1:, :] + points[..., :-1, :]) / 2
        cell = np.floor((middles + 0.5) / self.cell_px).astype(int)
        inside = np.clip(cell, 0, np.array(self.fields.shape[3:1:-1]) - 1)
        halves = self.fields[np.searchsorted(self.frames, frame)[:, None], [0, 1], inside[..., 1], inside[..., 0]]
        halves = halves.astype(np.float32) * (cell == inside).all(axis=-1, keepdims=True)
        return np.asarray(halves[..., 0, :] + halves[..., 1, :])

    def agreements(self, points: Floats, frame: Ints) -> Floats:
        """From -1 to 1 for each such move: 1 where the flow is the same, and 0 where there is none."""
        seen, stated = self.flow_along(points, frame), points[..., 2, :] - points[..., 0, :]
        return 2 * dots(seen, stated) / (dots(seen, seen) + dots(stated, stated) + 1e-6)

    def agreement(self, points: Floats) -> Floats:
        """(...) the weighted mean of `agreements`, for the `moves` at (..., N, 3, 2) other points."""
        return self.agreements(points, self.moves.frame) @ self.moves.weight / self.moves.weight.sum()


def _clearest(moves: Moves, frame_count: int) -> Moves:
    """The moves of the one frame with the most weight in each stretch of the clip."""
    frames, place = np.unique(moves.frame, return_inverse=True)
    best = least_of_each(frames * MOMENTS // frame_count, -np.bincount(place, moves.weight, len(frames)))
    return moves[np.isin(place, best)]
