"""Diverse n-best poses by max-marginals (Park and Ramanan), and telling subjects apart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.subjects import subject_leaders
from pose_pipeline.detectors.tree.inference import Beliefs
from pose_pipeline.detectors.tree.maps import Poses, ScoreMaps
from pose_pipeline.detectors.tree.part_tree import PartTree


def n_best(
    tree: PartTree,
    levels: Iterable[ScoreMaps],
    count: int,
    *,
    parts: Sequence[int] | None = None,
    floor: float = -np.inf,
    spacing: int = 2,
) -> Poses:
    """Up to `count` different poses that score above `floor`, best first.

    Each is the best pose through a peak of the max-marginals of one of `parts`; a part's peaks on one level lie
    more than `spacing` cells apart. The default is the root alone, which needs no downward pass and finds where
    subjects are. Name the other parts to get other ways in which their limbs may lie. It is fastest with the
    most promising levels first.
    """
    found = Poses.empty(len(tree))
    for maps in levels:
        beliefs = Beliefs(tree, maps.scores)
        if beliefs.max_marginals(tree.root).max() > floor:
            level = _peak_poses(beliefs, maps, [tree.root] if parts is None else parts, count, floor, spacing)
            found = Poses.best_first([found, level])[:count]
            floor = found.score[-1] if len(found) == count else floor
    return found


def distinct_subjects(poses: Poses, radius_cells: float, shared: float) -> Poses:
    """The best pose of each subject among `poses`, which are sorted best first. See `subject_leaders` for the rule."""
    return poses[np.unique(subject_leaders(poses.points, radius_cells * poses.cell_px, shared))]


def around_subject(tree: PartTree, maps: ScoreMaps, points: Floats, margin_cells: int, root_cells: int) -> ScoreMaps:
    """The maps round one subject's (P, 2) `points`, with its root free to move only `root_cells` each way.

    `n_best` on these gives that subject's poses, however much better its neighbours score.
    """
    near = maps.around(points, margin_cells)
    scores = near.scores.copy()
    root_x, root_y = np.rint(near.to_cells(points[tree.root]))
    scores[tree.root, :, np.abs(np.arange(scores.shape[2]) - root_y) > root_cells] = -np.inf
    scores[tree.root, :, :, np.abs(np.arange(scores.shape[3]) - root_x) > root_cells] = -np.inf
    return replace(near, scores=scores)


def _peak_poses(
    beliefs: Beliefs, maps: ScoreMaps, parts: Sequence[int], count: int, floor: float, spacing: int
) -> Poses:
    marginals = np.stack([beliefs.max_marginals(part).max(axis=0) for part in parts])
    flat = marginals.ravel()
    above = np.flatnonzero(flat > floor)
    # One pose can be a peak of every part, and each peak suppresses its neighbours, so many cells are needed.
    wanted = count * len(parts)
    looked_at = min(wanted * (2 * spacing + 1) ** 2, len(above))
    above = above[np.argpartition(-flat[above], looked_at - 1)[:looked_at]]
    peaks = _spaced(above[np.argsort(-flat[above])], np.zeros(marginals.shape, np.bool_), spacing, wanted)

    which, y, x = np.unravel_index(peaks, marginals.shape)
    part = np.asarray(parts)[which]
    states = beliefs.decode(part[: 2 * count], x[: 2 * count], y[: 2 * count])
    if len(_first_of_each(states)) < count and len(peaks) > len(states):
        states = beliefs.decode(part, x, y)
    rows = _first_of_each(states)[:count]
    cells, types = states[rows, :, :2], states[rows, :, 2]
    appearance = maps.scores[np.arange(types.shape[1]), types % maps.scores.shape[1], cells[..., 1], cells[..., 0]]
    return Poses(flat[peaks[rows]], maps.to_pixels(cells), types, appearance, np.full(len(rows), maps.cell_px))


def _first_of_each(states: Ints) -> Ints:
    """The rows of (N, P, 3) `states` whose cells no earlier row has."""
    first: dict[bytes, int] = {}
    for row, cells in enumerate(np.ascontiguousarray(states[..., :2])):
        first.setdefault(cells.tobytes(), row)
    return np.fromiter(first.values(), np.int64)


@njit(cache=True, nogil=True)
def _spaced(ranked: Ints, blanked: np.ndarray, spacing: int, count: int) -> Ints:
    """The first `count` of the `ranked` flat indices into (maps, H, W) that have no chosen one within `spacing`."""
    _, height, width = blanked.shape
    chosen = 0
    for index in ranked:
        which, y, x = index // (height * width), index // width % height, index % width
        if chosen < count and not blanked[which, y, x]:
            ranked[chosen] = index
            chosen += 1
            for row in range(max(y - spacing, 0), min(y + spacing + 1, height)):
                for column in range(max(x - spacing, 0), min(x + spacing + 1, width)):
                    blanked[which, row, column] = True
    return ranked[:chosen]
