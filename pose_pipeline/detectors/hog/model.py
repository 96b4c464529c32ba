"""A flexible mixture of parts on HOG features (Yang and Ramanan), and its file."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.hog import descriptor
from pose_pipeline.detectors.hog.filters import TILE, FilterBank
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.tree import PartTree, ScoreMaps


@dataclass(frozen=True)
class HogModel:
    skeleton: Skeleton
    keypoint_parts: tuple[int, ...]
    """The part at each keypoint. The other parts lie along the bones."""
    tree: PartTree
    filters: Floats
    """(P, T, F, F, 32) a filter for each type of each part."""
    bias: float
    cell_px: int
    """The side of a HOG cell, in pixels of the resized image."""
    levels_per_octave: int
    threshold: float
    """The score at which a pose is as likely to be a subject as clutter."""
    scales: tuple[float, float] | None = None
    """The largest and smallest resizing of an image to search; None for subjects of any size."""

    def __post_init__(self) -> None:
        size = self.filters.shape[2]
        expected = len(self.tree), self.tree.type_count, size, size, descriptor.CHANNELS
        if self.filters.shape != expected or size >= TILE:
            raise ValueError(f"filters of the shape {self.filters.shape} do not fit")
        if not (np.isfinite(self.filters).all() and np.isfinite([self.bias, self.threshold]).all()):
            raise ValueError("a weight is not a number")
        if self.cell_px < 1 or not 1 <= self.levels_per_octave <= 32:
            raise ValueError("the pyramid's settings are out of range")

    @property
    def filter_cells(self) -> int:
        return self.filters.shape[2]

    @cached_property
    def size_px(self) -> float:
        """The longer side of the average pose, in an image that is not resized."""
        tree, rest = self.tree, np.zeros((len(self.tree), 2))
        for part in tree.top_down[1:]:
            rest[part] = rest[tree.parents[part]] + tree.offset[tree.part == part].mean(axis=0)
        return float(max(np.ptp(rest, axis=0).max(), self.filter_cells) * self.cell_px)

    def features(self, image: Image, largest: float, smallest: float = 0.0) -> Iterator[tuple[float, Floats]]:
        """Each level's scale and its features, padded so that a filter can hang over the border."""
        for scale, planes in descriptor.pyramid(image, self.cell_px, self.levels_per_octave, largest, smallest):
            yield scale, descriptor.features(planes, self.cell_px, self.filter_cells - 1)

    def score_maps(self, scale: float, features: Floats) -> ScoreMaps:
        """The filters' responses to one level of `features`."""
        responses = self._bank(features)
        scores = responses.reshape(len(self.tree), -1, *responses.shape[1:])
        scores[self.tree.root] += self.bias
        cell_px = self.cell_px / scale
        origin = (2 - self.filter_cells / 2) * cell_px - 0.5
        return ScoreMaps(scores, cell_px, (origin, origin))

    @cached_property
    def _bank(self) -> FilterBank:
        return FilterBank(self.filters.reshape(-1, *self.filters.shape[2:]))

    def to_file(self) -> ModelFile:
        header: dict[str, Any] = {name: getattr(self, name) for name in _SETTINGS}
        header |= {"skeleton": self.skeleton.to_json(), "keypoint_parts": self.keypoint_parts, "scales": self.scales}
        springs = {column.name: getattr(self.tree, column.name) for column in fields(self.tree)}
        return ModelFile("parts", header, {"filters": self.filters.astype(np.float16), **springs})

    @classmethod
    def from_file(cls, stored: ModelFile) -> "HogModel":
        header, arrays = stored.header, stored.arrays
        return cls(
            skeleton=Skeleton.from_json(header["skeleton"]),
            keypoint_parts=tuple(header["keypoint_parts"]),
            tree=PartTree.of(**{column.name: arrays[column.name] for column in fields(PartTree)}),
            filters=arrays["filters"].astype(np.float32),
            scales=header["scales"] and tuple(header["scales"]),
            **{name: header[name] for name in _SETTINGS},
        )


_SETTINGS = ("bias", "cell_px", "levels_per_octave", "threshold")
