"""A part model as the SVM sees it: a pose's score is linear in the weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.detectors.hog import descriptor
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.hog.training.layout import Layout, Types
from pose_pipeline.detectors.hog.training.svm import PATCH_STEP, Features, Svm
from pose_pipeline.detectors.tree import PartTree, Poses, ScoreMaps

FILTER_SHAPE = (5, 5, descriptor.CHANNELS)
PATCH_SIZE = int(np.prod(FILTER_SHAPE))
LEVELS_PER_OCTAVE = 8
LEAST_STIFFNESS = 0.01
BIAS_VALUE = 10.0
"""The constant feature has this value. It is large, which leaves the bias almost unregularised."""
WHITENED_VARIANCE = 0.03
"""Directions in which clutter has more variance than this are shrunk, so fewer negative images are needed."""
CACHE_BYTES = 2**30


@dataclass(frozen=True)
class Level:
    features: Floats
    maps: ScoreMaps

    @classmethod
    def all_of(cls, model: HogModel, image: Image, largest: float, smallest: float) -> list["Level"]:
        levels = model.features(image, largest, smallest)
        return [cls(features, model.score_maps(scale, features)) for scale, features in levels]

    def moved(self, right_px: float, down_px: float) -> "Level":
        x, y = self.maps.origin_px
        return Level(self.features, replace(self.maps, origin_px=(x + right_px, y + down_px)))

    def patches(self, cells: Ints) -> Floats:
        """(..., D) what the filters see at (..., 2) cells."""
        windows = sliding_window_view(self.features, FILTER_SHAPE)[:, :, 0]
        return windows[cells[..., 1], cells[..., 0]].reshape(*cells.shape[:-1], PATCH_SIZE)


def blank_model(layout: Layout, types: Types, cell_px: int, scales: tuple[float, float] | None) -> HogModel:
    """The model whose weights are all 0."""
    part, kind = np.nonzero(types.allowed.any(axis=2))
    offset, bias = types.anchors[part, kind], np.where(types.allowed[part, kind], 0, -np.inf)
    return HogModel(
        skeleton=layout.skeleton,
        keypoint_parts=tuple(range(len(layout.skeleton))),
        tree=PartTree.of(layout.parents, part=part, type=kind, offset=offset, stiffness=LEAST_STIFFNESS, bias=bias),
        filters=np.zeros((*types.anchors.shape[:2], *FILTER_SHAPE), np.float32),
        bias=0,
        cell_px=cell_px,
        levels_per_octave=LEVELS_PER_OCTAVE,
        threshold=0,
        scales=scales,
    )


class LinearModel:
    """The shape weights are the bias, then for each part and type: −dx², −dy², −dx, −dy and each parent type."""

    def __init__(self, blank: HogModel, types: Types, clutter_patches: Floats) -> None:
        self._blank, self._anchors = blank, types.anchors
        variance, axes = np.linalg.eigh(clutter_patches.T @ clutter_patches / len(clutter_patches))
        self._whitening = axes / np.sqrt(1 + variance / WHITENED_VARIANCE) @ axes.T

        parts, count = types.anchors.shape[:2]
        self._terms = 1 + np.arange(parts * count * (4 + count)).reshape(parts, count, 4 + count)
        floors = np.full(1 + self._terms.size, -np.inf)
        floors[self._terms[..., :2]] = 0
        capacity = CACHE_BYTES // (parts * PATCH_SIZE)
        self.svm = Svm((parts * count, PATCH_SIZE), floors, parts, 1 + 5 * (parts - 1), capacity)

    def model(self, filters: Floats | None = None) -> HogModel:
        """The model with the SVM's present weights, or with other `filters` for `coded` patches."""
        filters = (self.svm.filters if filters is None else filters).reshape(-1, PATCH_SIZE) @ self._whitening
        tree = self._blank.tree
        weights = self.svm.shape[self._terms[tree.part, tree.type]]
        stiffness = tree.stiffness + weights[:, :2]
        shift = -weights[:, 2:4] / (2 * stiffness)  # Completing the square turns the linear term into a shift.
        bias = tree.bias + weights[:, 4:] + (stiffness * shift**2).sum(axis=1, keepdims=True)
        return replace(
            self._blank,
            tree=replace(tree, offset=tree.offset + shift, stiffness=stiffness, bias=bias.astype(np.float32)),
            filters=filters.reshape(self._blank.filters.shape),
            bias=float(self.svm.shape[0] * BIAS_VALUE),
        )

    def coded(self, patches: Floats) -> NDArray[np.int8]:
        """Whiten patches and round them to bytes, which is how the SVM caches them."""
        whitened = (patches.reshape(-1, PATCH_SIZE) @ self._whitening).reshape(patches.shape)
        return np.clip(np.rint(whitened / PATCH_STEP), -127, 127).astype(np.int8)

    def features(self, poses: Poses, levels: Sequence[Level]) -> Features:
        """Return the features of `poses`, each of which was found on one of `levels`."""
        cells = np.empty(poses.points.shape, int)
        patches = np.empty((*poses.types.shape, PATCH_SIZE), np.float32)
        for level in levels:
            if (here := poses.cell_px == level.maps.cell_px).any():
                cells[here] = np.rint(level.maps.to_cells(poses.points[here]))
                patches[here] = level.patches(cells[here])

        tree = self._blank.tree
        child, parent = tree.top_down[1:], tree.parents[tree.top_down[1:]]
        kind, parent_kind = poses.types[:, child], poses.types[:, parent]
        stretch = cells[:, child] - cells[:, parent] - self._anchors[child, kind]
        value = np.dstack([-(stretch**2), -stretch, np.ones(kind.shape)]).reshape(len(poses), -1)
        term = np.dstack([self._terms[child, kind, :4], self._terms[child, kind, 4 + parent_kind]])
        return Features(
            patch=self.coded(patches),
            filter=np.arange(len(tree)) * tree.type_count + poses.types,
            value=np.insert(value, 0, BIAS_VALUE, axis=1),
            term=np.insert(term.reshape(len(poses), -1), 0, 0, axis=1),
            fixed=-LEAST_STIFFNESS * (stretch**2).sum(axis=(1, 2)),
        )


def fit_part_filter(own: NDArray[np.int8], clutter: NDArray[np.int8]) -> Floats:
    """(D,) the filter that tells the (N, D) coded patches of one part from those of clutter."""

    def features(patches: NDArray[np.int8]) -> Features:
        first = np.zeros((len(patches), 1), int)
        return Features(patches[:, None], first, first + BIAS_VALUE, first, np.zeros(len(patches)))

    svm = Svm((1, PATCH_SIZE), np.array([-np.inf]), parts=1, terms=1, capacity=len(own) + len(clutter))
    svm.add(features(own), None, margin=1, cost=0.02)
    svm.add(None, features(clutter), margin=1, cost=0.01)
    svm.solve()
    return svm.filters[0]
