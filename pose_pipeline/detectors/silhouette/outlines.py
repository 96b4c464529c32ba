"""Finding the outlines of whatever has an animal's shade and is about as thick as one."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.detectors.silhouette.light import Light, relit

FULL = 200
"""The cover of a pixel that has exactly the animal's shade. The background's is 0."""
THIN = 0.35
"""Parts narrower than this share of the body are not body: tails, legs, cables and droppings."""
_MARGIN_RADII, _DENSE = 2.0, 0.85


@dataclass(frozen=True)
class Patch:
    """One outline, and the picture around it."""

    corner: tuple[int, int]
    """x and y of its first pixel."""
    cover: Image
    """How far each pixel has gone from the background's shade to the animal's. Other outlines are blanked."""
    body: Image
    """1 inside the outline, and 0 outside."""

    def outside(self) -> Floats:
        """Each pixel's distance from the body."""
        return np.asarray(cv2.distanceTransform(1 - self.body, cv2.DIST_L2, 3), np.float32)

    def packed(self) -> "Packed":
        return self.corner, self.body.shape, zlib.compress((self.cover & 0xF8 | self.body).tobytes(), 1)

    @classmethod
    def unpacked(cls, packed: "Packed") -> Self:
        corner, shape, data = packed
        both: Any = np.frombuffer(zlib.decompress(data), np.uint8).reshape(shape)
        return cls(corner, both & 0xF8, both & 1)


Packed = tuple[tuple[int, int], tuple[int, ...], bytes]


@dataclass(frozen=True)
class Outliner:
    """Finds outlines of one shade. It works on shrunk frames, and its lengths are in their pixels."""

    background: Image
    factor: int
    """The frame's pixels along one side of a shrunk pixel."""
    sign: int
    shade: float
    """The animal's grey level."""
    contrast: float
    least_contrast: float
    """Where the background is nearer than this to the animal's own shade, the animal does not show."""
    level: int
    """The cover at which an outline is drawn."""
    radius: float
    """Half of the body's width."""
    bridge: float
    """Lines across a body are filled in, up to twice this width. They may be in the floor, or in a lid."""
    is_noisy: bool
    piece_area: float = 0
    """Outlines smaller than this join those that they nearly touch, as when a spout cuts an animal in two."""

    def patches(self, image: Image) -> Iterator[Patch]:
        """The outlines in a shrunk frame."""
        gain = self._light.gain(image)
        step, margin = max(int(self.radius / 2), 1), int(_MARGIN_RADII * self.radius) + 2
        coarse = self._cover(image, gain, (slice(0, None, step), slice(0, None, step)))
        # Whatever could end as one outline must lie in one region, or it would be found twice.
        grown = -(-max(len(self._disc), round(2 * self.bridge)) // step)
        regions = cv2.dilate((coarse > self.level).view(np.uint8), np.ones((2 * grown + 1,) * 2, np.uint8))
        for region in _contours(regions):
            left, top, width, height = (step * each for each in cv2.boundingRect(region))
            spare = max(margin - grown * step, 0) + step
            rows = slice(max(top - spare, 0), top + height + spare)
            columns = slice(max(left - spare, 0), left + width + spare)
            for patch, (x, y) in self._separate(self._cover(image, gain, (rows, columns)), margin):
                # A neighbour that reaches into this box is found from its own region.
                if cv2.pointPolygonTest(region, ((columns.start + x) // step, (rows.start + y) // step), False) >= 0:
                    yield Patch(
                        (columns.start + patch.corner[0], rows.start + patch.corner[1]), patch.cover, patch.body
                    )

    def in_frame(self, points: Floats) -> Floats:
        """Convert x and y from a shrunk frame's pixels to the frame's own."""
        return (points + 0.5) * self.factor - 0.5

    def cover(self, image: Image) -> Image:
        """The cover of a whole shrunk frame."""
        return self._cover(image, self._light.gain(image), (slice(0, None), slice(0, None)))

    def bodies(self, cover: Image) -> Image:
        """1 where the cover reaches the level, after holes are filled and thin parts are opened away."""
        mask = bridged((cover > self.level).view(np.uint8), self.bridge)
        if cv2.countNonZero(mask) < self._disc.sum():
            return np.zeros_like(mask)
        contours, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        for contour, (*_, parent) in zip(contours, nesting[0] if contours else (), strict=True):
            if parent >= 0 and cv2.contourArea(contour) < self.radius**2:
                cv2.fillPoly(mask, [contour], 1)
        return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, self._disc), np.uint8)

    def blending(self, patch: Patch) -> float:
        """The share of the background just outside an outline that is too like the animal to show it."""
        outside = patch.outside() - THIN * self.radius
        rows, columns = np.nonzero((outside > 0) & (outside <= max(self.radius / 2, 1)))
        return float(self._blends[rows + patch.corner[1], columns + patch.corner[0]].sum() / max(len(rows), 1))

    def _separate(self, cover: Image, margin: int) -> Iterator[tuple[Patch, list[int]]]:
        """Each outline in a part of the picture, and the x and y of a point on it."""
        bodies = self.bodies(cover)
        contours = _contours(bodies)
        if len(contours) > 1 and (pieces := [each for each in contours if self._is_piece(each, cover)]):
            near: Any = cv2.dilate(_filled(bodies, pieces), self._disc, iterations=3)
            bodies |= near & cv2.morphologyEx(bodies, cv2.MORPH_CLOSE, self._disc, iterations=2)
            contours = _contours(bodies)
        for contour in contours:
            left, top, width, height = cv2.boundingRect(contour)
            corner = max(left - margin, 0), max(top - margin, 0)
            window = slice(corner[1], top + height + margin), slice(corner[0], left + width + margin)
            body, own = np.ascontiguousarray(bodies[window]), np.ascontiguousarray(cover[window])
            if len(contours) > 1:
                body = body & _filled(body, [contour - corner])
                own = own * ((cv2.dilate(bodies[window] - body, self._disc) == 0) | (body > 0))
            yield Patch(corner, own, body), contour[0, 0].tolist()

    def _is_piece(self, contour: Any, cover: Image) -> bool:
        """Whether an outline is too small for an animal, and yet as dense as one, which a reflection is not."""
        if cv2.contourArea(contour) >= self.piece_area:
            return False
        return cv2.mean(cover, _filled(cover, [contour]))[0] > _DENSE * FULL

    def _cover(self, image: Image, gain: Floats, window: tuple[slice, slice]) -> Image:
        rows, columns = window
        step = rows.step or 1
        local = np.array([gain[0] + gain[1] * columns.start + gain[2] * rows.start, gain[1] * step, gain[2] * step])
        seen = relit(np.ascontiguousarray(image[window]), local)
        if self.is_noisy and step == 1:
            seen = np.asarray(cv2.GaussianBlur(seen, (3, 3), 0), np.uint8)
        background = np.ascontiguousarray(self.background[window])
        return _cover(seen, background, self.sign, self.shade, self.least_contrast)

    @cached_property
    def _blends(self) -> Any:
        """1 where the background has the animal's shade, and is more than a line."""
        alike = self.sign * (self.shade - self.background) < self.least_contrast
        return cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, self._disc)

    @cached_property
    def _light(self) -> Light:
        return Light(self.background)

    @cached_property
    def _disc(self) -> Image:
        reach = max(THIN * self.radius, 1)
        y, x = np.ogrid[-int(reach) : int(reach) + 1, -int(reach) : int(reach) + 1]
        return (np.hypot(x, y) <= reach + 0.25).astype(np.uint8)


def bridged(image: Any, reach: float) -> Image:
    """Fill the dips of a picture that are at most twice `reach` wide."""
    square = np.ones((2 * round(reach) + 1,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(image, cv2.MORPH_CLOSE, square) if round(reach) else image, np.uint8)


def _contours(mask: Any) -> Sequence[Any]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _filled(like: Image, contours: Sequence[Any]) -> Image:
    return np.asarray(cv2.fillPoly(np.zeros_like(like), contours, 1), np.uint8)


@njit(cache=True, nogil=True, fastmath=True)
def _cover(image: Image, background: Image, sign: int, shade: float, least_contrast: float) -> Image:
    """cover = (pixel − background) / (shade − background), which a shadow or a reflection does not reach."""
    result = np.empty_like(image)
    towards, goal, least = np.float32(sign), np.float32(shade), np.float32(least_contrast)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            empty = np.float32(background[y, x])
            share = towards * (np.float32(image[y, x]) - empty) / max(towards * (goal - empty), least)
            result[y, x] = min(max(np.float32(FULL) * share, np.float32(0)), np.float32(255))
    return result
