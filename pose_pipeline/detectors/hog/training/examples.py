"""Labelled subjects, cut out of their images and then mirrored, turned and shifted."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage
from pose_pipeline.core.progress import Progress
from pose_pipeline.detectors.hog.training.layout import Layout

CONTEXT_CELLS = 6
STRETCH = 1.08


@dataclass(frozen=True)
class Cutout:
    """A crop of one subject and its surroundings, clipped to the source image."""

    image: Image
    keypoints: Floats
    """(K, 2) in the cutout's pixels."""
    cell_px: float

    @classmethod
    def around(cls, image: Image, keypoints: Floats, cell_px: float, margin_px: Floats | float) -> "Cutout":
        low, high = np.nanmin(keypoints, axis=0) - margin_px, np.nanmax(keypoints, axis=0) + margin_px
        (left, top), (right, bottom) = np.clip([low, high], 0, image.shape[1::-1]).astype(int)
        return cls(image[top:bottom, left:right], keypoints - (left, top), cell_px)

    def shrunk_to(self, cell_px: float) -> "Cutout":
        """A copy, with cells of at most `cell_px`."""
        factor = min(cell_px / self.cell_px, 1)
        image = cv2.resize(self.image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return Cutout(np.asarray(image, np.uint8), (self.keypoints + 0.5) * factor - 0.5, self.cell_px * factor)


@dataclass(frozen=True)
class Example:
    source: Cutout
    warp: Floats
    """(2, 3) the affine map from the source's pixels to the example's."""
    size: tuple[int, int]
    keypoints: Floats
    """(K, 2) after the warp; mirrored keypoints have changed names."""

    @classmethod
    def of(
        cls, source: Cutout, degrees: float, mirrored: Sequence[int] | None, stretch: Floats, shift_cells: Floats
    ) -> "Example":
        height, width = source.image.shape[:2]
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * [1 if mirrored is None else -1, 1] * stretch
        keypoints = source.keypoints[slice(None) if mirrored is None else list(mirrored)] @ turn.T
        corners = np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]]) @ turn.T
        margin = (CONTEXT_CELLS - shift_cells) * source.cell_px
        low = np.floor(np.maximum(np.nanmin(keypoints, axis=0) - margin, corners.min(axis=0)))
        high = np.minimum(np.nanmax(keypoints, axis=0) + margin, corners.max(axis=0))
        columns, rows = np.maximum(high - low + 1, CONTEXT_CELLS * source.cell_px).astype(int)
        return cls(source, np.column_stack([turn, -low]), (columns, rows), keypoints - low)

    def image(self) -> Image:
        warped = cv2.warpAffine(self.source.image, self.warp, self.size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        return np.asarray(warped, np.uint8)


def cut_out(images: Sequence[LabelledImage], layout: Layout, cell_px: int, progress: Progress) -> list[Cutout]:
    """Every subject that has a whole bone and lies in its image, with a little more detail than HOG will see."""
    cutouts = []
    for done, labelled in enumerate(images):
        progress("Reading images", done, len(images))
        image = labelled.load()
        for keypoints, own_cell_px in zip(labelled.poses, layout.cell_px(labelled.poses), strict=True):
            if np.isfinite(own_cell_px):
                cutout = Cutout.around(image, keypoints, own_cell_px, 1.5 * CONTEXT_CELLS * own_cell_px)
                if min(cutout.image.shape[:2]) > CONTEXT_CELLS * own_cell_px:
                    cutouts.append(cutout.shrunk_to(1.5 * cell_px))
    if not cutouts:
        raise UserError("no labelled subject lies inside its image")
    return cutouts


def augment(
    cutouts: Sequence[Cutout], layout: Layout, count: int, degrees: float, rng: np.random.Generator
) -> list[Example]:
    """`count` examples, turned by up to `degrees`. If the skeleton has mirror pairs, half are mirrored."""
    order = rng.permutation(len(cutouts))
    examples = []
    for index in range(count):
        mirror = layout.skeleton.mirror_pairs and (index // len(order) + index % len(order)) % 2
        source, mirrored = cutouts[order[index % len(order)]], layout.skeleton.mirrored if mirror else None
        stretch = STRETCH ** (rng.uniform(-1, 1) * np.array([1, -1]))
        examples.append(Example.of(source, rng.uniform(-degrees, degrees), mirrored, stretch, rng.random(2)))
    return examples
