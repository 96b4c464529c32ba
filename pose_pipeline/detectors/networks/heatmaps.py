"""Reading keypoints and candidates from a network's heatmaps."""

from collections.abc import Sequence

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

CANDIDATES_PER_SUBJECT = 12
DUMMY_WEIGHT = 0.1
"""ESIP's dummy pose pays this log probability per cell² by which it misses the flow."""
LEAST_LOG_WEIGHT = -3.0
"""A candidate is dropped if its log probability, less that of its subject's best pose, is below this."""


def centre_of_mass(weights: Floats, which: Ints, cells: Ints, radius: int) -> tuple[Floats, Floats]:
    """The (..., 2) centre and (...,) mass of (maps, rows, columns) `weights` within `radius` of (..., 2) cells.

    Cells are x and y. `which` names each cell's map, and broadcasts against `cells[..., 0]`.
    """
    count, rows, columns = weights.shape
    padded = np.zeros((count, rows + 2 * radius, columns + 2 * radius), weights.dtype)
    padded[:, radius:-radius, radius:-radius] = weights
    reach = np.arange(2 * radius + 1)
    x, y = cells[..., 0, None, None], cells[..., 1, None, None]
    windows = padded[which[..., None, None], y + reach[:, None], x + reach]
    mass = windows.sum(axis=(-2, -1))
    moments = np.stack([windows.sum(axis=-2), windows.sum(axis=-1)], axis=-2) @ (reach - radius)
    return cells + moments / (mass[..., None] + 1e-30), mass


def highest_cells(maps: Floats) -> Ints:
    """(maps, 2) x and y of the highest cell in each of (maps, rows, columns)."""
    y, x = np.divmod(maps.reshape(len(maps), -1).argmax(axis=1), maps.shape[2])
    return np.stack([x, y], axis=1)


def interleave(subjects: Sequence[Candidates], limit: int | None, keypoint_count: int) -> Candidates:
    """Join all subjects' candidates. Under a `limit`, each subject's best is kept before any second best."""
    if limit is not None:
        turns = sorted((rank, subject) for subject, poses in enumerate(subjects) for rank in range(len(poses)))
        subjects = [subjects[subject][rank : rank + 1] for rank, subject in turns[:limit]]
    if len(subjects) == 1:
        return subjects[0]
    return Candidates.concatenate(subjects) if subjects else Candidates.empty(keypoint_count)
