"""Learning from a clip's samples what its animals look like: their shade, their outline's level and their size."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths, pairs_by_frame
from pose_pipeline.core.arrays import Bools, Floats, Image
from pose_pipeline.detectors.silhouette.background import DARK, LIGHT, difference, usual_contrast
from pose_pipeline.detectors.silhouette.contact import ellipses_of
from pose_pipeline.detectors.silhouette.outlines import FULL, Outliner
from pose_pipeline.detectors.silhouette.samples import shrunk
from pose_pipeline.detectors.silhouette.shapes import Shapes, measure

WORKING_RADIUS_PX = 10
"""Frames are shrunk until half of the body's width is between one and two times this."""
LEAST_CONTRAST, LEAST_CONTRAST_IN_NOISE = 12, 10
"""An animal differs from the background by this many grey levels, and this many times the noise."""
USUAL_LEVEL = 0.65
"""An outline is drawn at this cover, unless it is clearly sharper at another."""
MOST_BLENDING = 0.3
"""If more of an outline's surroundings than this have its shade, it is only a part of something larger."""
PIECE = 0.5
"""An outline below this share of an animal's area may be only a piece of one."""
_LEVELS = np.linspace(0.4, 0.9, 11)
_LEVEL_PULL = 0.6
_WHOLE_BODY = 0.35
"""An outline with this share of the usual area is taken for an animal, when the animals are sized."""


@dataclass(frozen=True)
class Kind:
    """The animals of one shade. Lengths are in the pixels of the outliner's shrunk frames."""

    outliner: Outliner
    area: float
    length: float
    blending: float
    """The share of the background around an outline that usually has the animal's own shade."""
    seen: Shapes
    """Single animals in the samples. Their `frame` is the sample's index."""

    @property
    def is_whole(self) -> bool:
        """Whether the outlines are whole animals, and not such parts as show of one that stays in its place."""
        return self.blending <= MOST_BLENDING and float(lengths(np.ptp(self.seen.centre, axis=0))) > self.length / 2

    @cached_property
    def usual_size(self) -> Floats:
        """The logs of the half axes of an animal's ellipse."""
        return np.median(ellipses_of(self.seen.centre, self.seen.spread)[:, 3:], axis=0)


def find_kinds(samples: list[Image], factor: int, background: Image) -> list[Kind]:
    """The dark animals, the light ones, or both if they go their separate ways, as a shadow does not."""
    outliners = (_fit_outliner(samples, factor, background, sign) for sign in (DARK, LIGHT))
    kinds = [kind for each in outliners if each and (kind := _sized(each, samples, factor))]
    kinds.sort(key=_weight, reverse=True)
    if len(kinds) == 2 and not _is_another_animal(kinds[1], kinds[0]):
        del kinds[1]
    return kinds


def _fit_outliner(samples: list[Image], factor: int, background: Image, sign: int) -> Outliner | None:
    contrast = usual_contrast(samples, background, sign)
    noise = np.median(
        [cv2.GaussianBlur(difference(each, background, sign), (0, 0), 1)[::4, ::4] for each in samples[::8]]
    )
    if contrast < max(LEAST_CONTRAST, LEAST_CONTRAST_IN_NOISE * noise):
        return None
    radii, shades = np.array([_thickest(image, background, sign, contrast) for image in samples]).T
    radius = float(np.median(radii[radii > 0]))
    shade, shrink = float(np.median(shades[radii >= radius / 2])), max(int(radius / WORKING_RADIUS_PX), 1)
    outliner = Outliner(shrunk(background, shrink), factor * shrink, sign, shade, contrast, 0, radius / shrink)
    return replace(outliner, level=_sharpest_level(outliner, [shrunk(image, shrink) for image in samples[::3]]))


def _thickest(image: Image, background: Image, sign: int, contrast: float) -> tuple[float, float]:
    """The half width and the shade of the thickest thing in a sample, or zeros if there is nothing."""
    mask = cv2.GaussianBlur(difference(image, background, sign), (0, 0), 1) > contrast / 2
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return 0, 0
    window = slice(top, top + height), slice(left, left + width)
    depth = cv2.distanceTransform(np.pad(mask[window].view(np.uint8), 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return float(depth.max()), float(np.median(image[window][depth > depth.max() / 2]))


def _sharpest_level(outliner: Outliner, images: list[Image]) -> int:
    """The level around which the area changes least. That is a body's edge, and not a shadow's."""
    outliners = [replace(outliner, level=int(FULL * level)) for level in _LEVELS]
    covers = map(outliner.cover, images)
    areas = np.log1p([[cv2.countNonZero(each.bodies(cover)) for each in outliners] for cover in covers])
    loss = np.median(areas[:, :-2] - areas[:, 2:], axis=0) + _LEVEL_PULL * np.abs(_LEVELS[1:-1] - USUAL_LEVEL)
    return outliners[1 + int(loss.argmin())].level


def _sized(outliner: Outliner, samples: list[Image], factor: int) -> Kind | None:
    """Size the animals on the samples that show the most of them, since there they touch least."""
    found = [
        (index, measure(patch, outliner.radius), outliner.blending(patch))
        for index, image in enumerate(samples)
        for patch in outliner.patches(shrunk(image, outliner.factor // factor))
    ]
    if not found:
        return None
    frame, measures, blending = map(np.array, zip(*found, strict=True))
    shapes, largest = Shapes.of(frame, measures), np.zeros(len(samples))
    np.maximum.at(largest, frame, shapes.area)
    is_whole = shapes.area > _WHOLE_BODY * np.median(largest[largest > 0])
    counts = np.bincount(frame, is_whole)
    apart = shapes[is_whole & (counts[frame] >= np.quantile(counts[counts > 0], 0.85, method="lower"))]
    # Two animals of unlike sizes have a median that is one's or the other's, so the quantiles beside it count too.
    area = float(np.exp(np.quantile(np.log(apart.area), [0.3, 0.5, 0.7]).mean()))
    if not (single := is_single(shapes.area / area)).any():
        return None
    length = max(float(np.median(lengths(apart.axis))), 1)
    outliner = replace(outliner, piece_area=PIECE * area)
    return Kind(outliner, area, length, float(np.median(blending[single])), shapes[single])


def is_single(relative_area: Floats) -> Bools:
    return (relative_area > 0.6) & (relative_area < 1.5)


def _weight(kind: Kind) -> float:
    """How much of the samples' change these outlines explain."""
    return float(kind.seen.area.sum()) * kind.outliner.factor**2 * kind.outliner.contrast


def _is_another_animal(kind: Kind, main: Kind) -> bool:
    length_px, own_length_px = (each.length * each.outliner.factor for each in (main, kind))
    if _weight(kind) < _weight(main) / 8 or not 0.5 < own_length_px / length_px < 2:
        return False
    own, other = pairs_by_frame(kind.seen.frame, main.seen.frame)
    centres = kind.outliner.in_frame(kind.seen.centre)
    gap = np.full(len(centres), np.inf)
    np.minimum.at(gap, own, lengths(centres[own] - main.outliner.in_frame(main.seen.centre)[other]))
    return bool((np.isfinite(gap) & (gap > length_px)).mean() > 0.25)
