"""Fitting an outliner to a clip's samples: the animals' shade and thickness, and the level of their outline."""

from dataclasses import replace

import cv2
import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Image
from pose_pipeline.detectors.silhouette.background import blurred_difference, usual_contrast
from pose_pipeline.detectors.silhouette.outlines import FULL, Outliner, bridged
from pose_pipeline.detectors.silhouette.samples import shrunk

WORKING_RADIUS_PX = 10
"""Frames are shrunk until half of the body's width is between one and two times this."""
LEAST_CONTRAST, LEAST_CONTRAST_IN_NOISE = 12, 10
"""An animal differs from the background by this many grey levels, and this many times the noise."""
FAINTEST = 0.25
"""An animal is followed on to a darker floor until it has about this share of its usual contrast."""
PALE, APART_RADII = (0.35, 0.8), 8
"""Something with this share of the others' contrast is a paler animal, if it is usually this far from them."""
USUAL_LEVEL = 0.65
"""An outline is drawn at this cover, unless it is clearly sharper at another."""
BRIDGE = 0.15
"""Lines of up to this share of a body's width can be filled in."""
NOISY = 0.01
"""If the noise is above this share of the contrast, frames are blurred."""
_CUT_UP, _CUT_OFF = 1.4, 1.2
_LEVELS, _LEVEL_PULL = np.linspace(0.4, 0.9, 11), 0.6


def fit_outliner(samples: list[Image], factor: int, background: Image, sign: int) -> Outliner | None:
    """None if nothing differs enough from the background with this `sign`."""
    differences = [blurred_difference(image, background, sign) for image in samples]
    contrast = usual_contrast(differences)
    noise = float(np.median([each[::4, ::4] for each in differences[::8]]))
    if contrast < max(LEAST_CONTRAST, LEAST_CONTRAST_IN_NOISE * noise):
        return None
    masks = [each > contrast / 2 for each in differences]
    radius, shade = _thickness(samples, masks, 0)
    bridge = BRIDGE * radius
    # Bars or a mesh cut a body into thin cells. Filling gaps of their width then makes it far thicker.
    thicker, its_shade = _thickness(samples, masks, reach := max(radius / 2, 2))
    if thicker > _CUT_UP * radius:
        radius, shade, bridge = thicker, its_shade, max(reach, BRIDGE * thicker)
    shrink = max(int(radius / WORKING_RADIUS_PX), 1)
    images = [shrunk(image, shrink) for image in samples[::3]]
    outliner = Outliner(
        shrunk(background, shrink),
        factor * shrink,
        sign,
        shade,
        contrast,
        least_contrast=max(FAINTEST * contrast, LEAST_CONTRAST_IN_NOISE * noise),
        level=0,
        radius=radius / shrink,
        bridge=bridge / shrink,
        is_noisy=noise / shrink > NOISY * contrast,
    )
    outliner = replace(outliner, shade=_palest_shade(outliner, images))
    outliner = replace(outliner, level=_sharpest_level(outliner, images))
    # Filling lines also joins a tail to its shadow, so it is done only where lines are seen to cut the animals.
    plain = replace(outliner, bridge=0)
    is_cut = [_largest(outliner, image) > _CUT_OFF * _largest(plain, image) for image in images]
    return outliner if np.mean(is_cut) > 0.1 else plain


def _largest(outliner: Outliner, image: Image) -> int:
    return max((int(patch.body.sum()) for patch in outliner.patches(image)), default=0)


def _thickness(samples: list[Image], masks: list[Bools], reach: float) -> tuple[float, float]:
    """The usual half width and shade of the thickest thing in a sample's mask, once it is bridged by `reach`."""
    found = []
    for image, mask in zip(samples, masks, strict=True):
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        if width:
            window, edge = (slice(top, top + height), slice(left, left + width)), round(reach) + 1
            filled = bridged(np.pad(mask[window].view(np.uint8), edge), reach)
            depth = cv2.distanceTransform(filled, cv2.DIST_L2, 3)[edge:-edge, edge:-edge]
            core = mask[window] & (depth >= depth[mask[window]].max() / 2)
            found.append((depth.max(), np.median(image[window][core])))
    radii, shades = np.array(found, float).T
    return float(np.median(radii)), float(np.median(shades[radii >= np.median(radii) / 2]))


def _palest_shade(outliner: Outliner, images: list[Image]) -> float:
    """The shade at which every animal shows.

    A reflection is pale too, but it keeps near its animal. So is bedding, but it is seen in only a few places.
    """
    pale: dict[tuple[float, float], float] = {}
    for image in images:
        things = []
        for patch in replace(outliner, level=int(PALE[0] * FULL)).patches(image):
            rows, columns = np.nonzero(cv2.distanceTransform(patch.body, cv2.DIST_L2, 3) > outliner.radius / 2)
            if len(rows):
                x, y = columns + patch.corner[0], rows + patch.corner[1]
                things.append(
                    (x.mean(), y.mean(), np.median(patch.cover[rows, columns]) / FULL, np.median(image[y, x]))
                )
        found = np.reshape(things, (-1, 4))
        is_pale = found[:, 2] < PALE[1]
        gaps = lengths(found[is_pale, None, :2] - found[~is_pale, :2]).min(axis=1, initial=np.inf)
        for x, y, _, shade in found[is_pale][np.isfinite(gaps) & (gaps > APART_RADII * outliner.radius)]:
            pale[x // (2 * outliner.radius), y // (2 * outliner.radius)] = shade
    return float(np.median([*pale.values()])) if len(pale) >= len(images) / 2 else outliner.shade


def _sharpest_level(outliner: Outliner, images: list[Image]) -> int:
    """The level around which the area changes least. That is a body's edge, and not a shadow's."""
    outliners = [replace(outliner, level=int(FULL * level)) for level in _LEVELS]
    covers = map(outliner.cover, images)
    areas = np.log1p([[cv2.countNonZero(each.bodies(cover)) for each in outliners] for cover in covers])
    loss = np.median(areas[:, :-2] - areas[:, 2:], axis=0) + _LEVEL_PULL * np.abs(_LEVELS[1:-1] - USUAL_LEVEL)
    return outliners[1 + int(loss.argmin())].level
