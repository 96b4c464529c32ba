"""Searching images for the poses that the SVM learns from: the correct ones, and the best-scoring wrong ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.hog.training.linear import Level
from pose_pipeline.detectors.tree import PartTree, Poses, ScoreMaps, n_best

RIGHT_CELLS = 1.2
"""A part within this many cells of its label is correct: its box overlaps the true one by about 0.6."""
WRONG_CELLS = 2.5  # A part this many cells from its label is wholly wrong.
WORST_LOSS = 2.0
"""A pose with every part wrong must score this much below the correct one, as clutter does below a subject."""
FALSE_POSES_PER_IMAGE = 200
_PENALTY = 10.0


def right_pose(tree: PartTree, levels: Sequence[Level], parts: Floats, types: Ints | None) -> Poses:
    """The best pose with each part at its (P, 2) label, and of its (P,) type if given. Unlabelled parts are free."""
    near = [_plus(each.maps, -_PENALTY * np.fmax(_distances(each.maps, parts) - RIGHT_CELLS, 0)) for each in levels]
    if types is not None:
        for maps in near:
            maps.scores[(types[:, None] >= 0) & (types[:, None] != np.arange(tree.type_count))] -= _PENALTY
    return n_best(tree, near, 1)


def wrong_pose(tree: PartTree, level: Level, parts: Floats, cell_px: float) -> tuple[Poses, float]:
    """The pose with the highest sum of score and loss, and that loss. Errors count in cells of `cell_px`."""
    error = np.nan_to_num(_distances(level.maps, parts)) * (level.maps.cell_px / cell_px)
    loss = np.clip((error - RIGHT_CELLS) / (WRONG_CELLS - RIGHT_CELLS), 0, 1) * (WORST_LOSS / len(parts))
    pose = n_best(tree, [_plus(level.maps, loss)], 1)
    x, y = np.rint(level.maps.to_cells(pose.points[0])).astype(int).T
    return pose, float(loss[np.arange(len(parts)), y, x].sum())


def false_poses(tree: PartTree, levels: Sequence[Level], subjects: Floats, floor: float) -> Poses:
    """The best poses that put no part where one of the (N, P, 2) `subjects` has it."""
    maps = [level.maps for level in reversed(levels)]
    for parts in subjects:
        maps = [_plus(each, -_PENALTY * (_distances(each, parts) < WRONG_CELLS)) for each in maps]
    return n_best(tree, maps, FALSE_POSES_PER_IMAGE, floor=floor)


def _distances(maps: ScoreMaps, parts: Floats) -> Floats:
    """(P, H, W) cells from each of the (P, 2) `parts`; NaN for one that is unlabelled."""
    x, y = maps.to_cells(parts).astype(np.float32).T[..., None, None]
    columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in maps.size), sparse=True)
    return np.sqrt((columns - x) ** 2 + (rows - y) ** 2)


def _plus(maps: ScoreMaps, extra: Floats) -> ScoreMaps:
    return replace(maps, scores=maps.scores + extra[:, None].astype(np.float32))
