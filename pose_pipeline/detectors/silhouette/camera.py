"""Whether the camera and the scene stayed still, as the method needs."""

from typing import Any

import cv2
import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Image
from pose_pipeline.detectors.silhouette.outlines import FULL, Outliner
from pose_pipeline.detectors.silhouette.samples import shrink_factor, shrunk

TOLERANCE_RADII, TOLERANCE_PX = 0.2, 2.0
"""A shift of the picture is harmless if it is below either of these. The first is a share of the body's half width."""
LEAST_MATCH, CLEARLY_BETTER = 0.1, 1.1
"""A shifted picture correlates at least this well with the reference, and this many times better than unshifted."""
LEAST_STAYING = 0.4
"""The scene moves if fewer of its edges than this are still in place in the next sample."""
_MOST_PIXELS = 310_000
_FAINTEST_EDGE, _PLAIN = 2, 0.4
"""In grey levels: the least detail that is an edge, and the usual detail of a scene that is too plain to judge."""
_PARTS_A_SIDE, _LEAST_EDGES = 6, 0.002
"""A part of the picture has changed if this share of its pixels are edges that have gone."""


def unsteady(samples: list[Image], factor: int, outliners: list[Outliner]) -> Bools:
    """For each sample, whether its background has shifted from the middle one's, or is unlike the one before it."""
    shrink = shrink_factor(samples[0], _MOST_PIXELS)
    details, free = zip(*(_detail(image, factor, shrink, outliners) for image in samples), strict=True)
    radius_px = max((each.radius * each.factor for each in outliners), default=0)
    tolerance = max(TOLERANCE_RADII * radius_px, TOLERANCE_PX) / (factor * shrink)
    reference = _spectrum(details[len(details) // 2])
    return np.array(
        [
            _has_shifted(_spectrum(detail), reference, tolerance)
            or _has_changed(detail, details[abs(index - 1) % len(details)], free[abs(index - 1) % len(details)])
            for index, detail in enumerate(details)
        ]
    )


def _detail(image: Image, factor: int, shrink: int, outliners: list[Outliner]) -> tuple[Floats, Bools]:
    """The fine detail of a sample, which is 0 around the animals, and where it is free of them."""
    small = shrunk(image, shrink).astype(np.float32)
    free = np.ones(small.shape, bool)
    for outliner in outliners:
        cover = outliner.cover(shrunk(image, outliner.factor // factor))
        around: Any = cv2.dilate(outliner.bodies(cover), np.ones((2 * int(2 * outliner.radius) + 1,) * 2, np.uint8))
        # Tails, legs and cables reach farther, but they too are joined to a body.
        parts: Any = cv2.connectedComponents(around | (cover > FULL // 5))[1]
        joined = (np.bincount(parts[around > 0], minlength=parts.max() + 1) > 0)[parts].view(np.uint8)
        near = cv2.resize(joined, small.shape[::-1], interpolation=cv2.INTER_NEAREST)
        free &= cv2.dilate(near, np.ones((9, 9), np.uint8)) == 0
    return (cv2.GaussianBlur(small, (0, 0), 1) - cv2.blur(small, (9, 9))) * free, free


def _spectrum(detail: Floats) -> Any:
    detail = detail.clip(-_FAINTEST_EDGE, _FAINTEST_EDGE)  # Otherwise one dark cable outweighs a whole faint floor.
    below, right = (cv2.getOptimalDFTSize(side) - side for side in detail.shape)
    norm = max(np.linalg.norm(detail), _PLAIN * detail.size**0.5)  # A plain floor matches nothing, even by chance.
    return cv2.dft(np.pad(detail / np.float32(norm), ((0, below), (0, right))))


def _has_shifted(spectrum: Any, reference: Any, tolerance: float) -> bool:
    match = cv2.idft(cv2.mulSpectrums(spectrum, reference, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    near = np.arange(-round(tolerance), round(tolerance) + 1)
    unmoved = match.take(near, axis=0, mode="wrap").take(near, axis=1, mode="wrap").max()
    return bool(match.max() > max(LEAST_MATCH, CLEARLY_BETTER * unmoved))


def _has_changed(detail: Floats, other: Floats, free: Bools) -> bool:
    strength = np.abs(detail)
    edges = (strength > max(_FAINTEST_EDGE, 5 * np.median(strength[::3, ::3]))) & free
    gone = edges & (np.abs(detail - other) > strength / 2)
    # A cable can hold most of a plain scene's edges, but it crosses only a few parts of the picture.
    parts = cv2.resize(gone.astype(np.float32), (_PARTS_A_SIDE,) * 2, interpolation=cv2.INTER_AREA) > _LEAST_EDGES
    return bool(parts.mean() > 0.5 and gone.sum() > (1 - LEAST_STAYING) * edges.sum())
