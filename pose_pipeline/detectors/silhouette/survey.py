"""Learning from a clip's samples which kinds of animal it shows, and how large they are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths, pairs_by_frame
from pose_pipeline.core.arrays import Bools, Floats, Image
from pose_pipeline.detectors.silhouette.background import DARK, LIGHT
from pose_pipeline.detectors.silhouette.coats import fit_outliner
from pose_pipeline.detectors.silhouette.contact import ellipses_of
from pose_pipeline.detectors.silhouette.outlines import Outliner
from pose_pipeline.detectors.silhouette.samples import shrunk
from pose_pipeline.detectors.silhouette.shapes import Shapes, measure

MOST_BLENDING = 0.3
"""If more of an outline's surroundings than this have its shade, it is only a part of something larger."""
PIECE = 0.5
"""An outline below this share of an animal's area may be only a piece of one."""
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
    outliners = (fit_outliner(samples, factor, background, sign) for sign in (DARK, LIGHT))
    kinds = [kind for each in outliners if each and (kind := _sized(each, samples, factor))]
    kinds.sort(key=_weight, reverse=True)
    if len(kinds) == 2 and not _is_another_animal(kinds[1], kinds[0]):
        del kinds[1]
    return kinds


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
    """How much of the picture these outlines sweep over, and how strongly. A clock in the corner sweeps little."""
    places = len(np.unique(kind.seen.centre // (kind.length / 2), axis=0))
    return places * kind.area * kind.outliner.factor**2 * kind.outliner.contrast


def _is_another_animal(kind: Kind, main: Kind) -> bool:
    """It must be of a like size, stand out a third as well, and often be elsewhere. Ripples and shadows are not."""
    sizes_px = np.array([(each.length, each.outliner.radius) for each in (main, kind)])
    sizes_px *= [[main.outliner.factor], [kind.outliner.factor]]
    length_px, is_alike = sizes_px[0, 0], (np.abs(np.log2(sizes_px[1] / sizes_px[0])) < 1).all()
    if not is_alike or _weight(kind) < _weight(main) / 4 or kind.outliner.contrast < main.outliner.contrast / 3:
        return False
    own, other = pairs_by_frame(kind.seen.frame, main.seen.frame)
    centres = kind.outliner.in_frame(kind.seen.centre)
    gap = np.full(len(centres), np.inf)
    np.minimum.at(gap, own, lengths(centres[own] - main.outliner.in_frame(main.seen.centre)[other]))
    return bool((np.isfinite(gap) & (gap > length_px)).mean() > 0.25)
