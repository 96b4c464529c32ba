"""The score maps that tree inference takes, and the poses that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Ints


@dataclass(frozen=True)
class ScoreMaps:
    """Each part's appearance score in each cell of a grid. An image has one such level for each scale."""

    scores: Floats
    """(P, T, H, W), or (P, 1, H, W) where all types look alike."""
    cell_px: float
    origin_px: tuple[float, float]
    """x and y of the centre of cell (0, 0)."""

    @property
    def size(self) -> Ints:
        """The grid's width and height, in cells."""
        return np.array(self.scores.shape[:1:-1])

    def to_pixels(self, cells: Ints | Floats) -> Floats:
        return cells * self.cell_px + np.array(self.origin_px)

    def to_cells(self, points: Floats) -> Floats:
        return (points - np.array(self.origin_px)) / self.cell_px

    def around(self, points: Floats, margin_cells: int) -> "ScoreMaps":
        """A view of the box round (N, 2) `points` in pixels, widened by a margin. It has at least one cell."""
        cells = np.rint(self.to_cells(points)).astype(int)
        low, high = np.clip([cells.min(axis=0) - margin_cells, cells.max(axis=0) + margin_cells], 0, self.size - 1)
        x, y = self.to_pixels(low)
        return ScoreMaps(self.scores[..., low[1] : high[1] + 1, low[0] : high[0] + 1], self.cell_px, (x, y))


@dataclass(frozen=True)
class Poses(ArrayTable):
    """N poses of all P parts, as columns."""

    score: Floats
    """(N,) the sum of the appearance and spring scores."""
    points: Floats
    """(N, P, 2) x and y of each part's cell centre, in pixels. `ScoreMaps.to_cells` leads back to the cell."""
    types: Ints
    """(N, P) the type chosen for each part."""
    appearance: Floats
    """(N, P) each part's own entry in the score maps."""
    cell_px: Floats
    """(N,) the cell size of the level on which each pose was found."""

    @classmethod
    def empty(cls, part_count: int) -> "Poses":
        per_part = np.empty((0, part_count))
        return cls(np.empty(0), np.empty((0, part_count, 2)), per_part.astype(np.int64), per_part, np.empty(0))

    @classmethod
    def best_first(cls, groups: Sequence["Poses"]) -> "Poses":
        """Join the groups, in order of falling score."""
        joined = cls.concatenate(groups)
        return joined[np.argsort(-joined.score, kind="stable")]
