"""Turned and scaled crops of a picture. A point is the complex number x + iy, so a similarity is one product."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Floats, Image

Complexes = NDArray[np.complexfloating[Any, Any]]
Shape = tuple[int, int]
"""A height and a width, in pixels."""

OUTSIDE_GREY = 114  # This is ImageNet's mean grey level, which the backbone pads with too.


def as_complex(points: Floats) -> Complexes:
    return points[..., 0] + 1j * points[..., 1]


def as_pairs(points: Complexes) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class View:
    """Crop point z shows image point `origin + step * z + skew * conj(z)`, which can be any affine map."""

    origin: complex
    step: complex
    skew: complex = 0

    def to_image(self, points: Any) -> Any:
        return self.origin + self.step * points + self.skew * np.conj(points)

    def to_crop(self, points: Any) -> Any:
        offsets, determinant = points - self.origin, abs(self.step) ** 2 - abs(self.skew) ** 2
        return (self.step.conjugate() * offsets - self.skew * np.conj(offsets)) / determinant

    def mirrored(self) -> "View":
        """Return the view of an image that gives the crop that this view gives of its mirror image about x = 0."""
        return View(-self.origin.conjugate(), -self.skew.conjugate(), -self.step.conjugate())


class Picture:
    """An image to cut crops from, halved as often as a crop needs to be free of aliasing."""

    def __init__(self, image: Image, grey: bool) -> None:
        self.grey = grey or image.ndim == 2
        if grey and image.ndim == 3:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        self.shape: Shape = image.shape[0], image.shape[1]
        self._levels: dict[int, Image] = {0: image}

    @classmethod
    def in_own_colours(cls, image: Image) -> "Picture":
        """Keep the image's colours, unless it is grey apart from the faint tints that compression leaves."""
        return cls(image, image.ndim == 2 or bool(np.ptp(image[::4, ::4], axis=2).max() < 16))

    def crop(self, view: View, shape: Shape, channels: int) -> Image:
        """(height, width, channels) pixels; grey where the view leaves the image."""
        halvings = max(level_for(max(abs(view.step), abs(view.skew))), min(self._levels))
        pixels = self.warped(view, shape, halvings, cv2.BORDER_CONSTANT)
        return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], channels, axis=2)

    def warped(self, view: View, shape: Shape, halvings: int, border: int) -> Image:
        """Sample the view from the image after that many `halvings`. `border` is OpenCV's border mode."""
        matrix = as_pairs(np.array([view.step + view.skew, 1j * (view.step - view.skew), view.origin], complex)).T
        flags, outside = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, [OUTSIDE_GREY] * 3
        pixels = cv2.warpAffine(self.halved(halvings), matrix / 2**halvings, shape[::-1], None, flags, border, outside)
        return np.asarray(pixels, np.uint8)

    def forget_finer_than(self, step_px: float) -> int:
        """Free the detail that no crop with pixels of `step_px` or more will use. Returns the bytes still held."""
        level = level_for(step_px)
        self._levels = {level: self.halved(level)}
        return int(self._levels[level].nbytes)

    def halved(self, level: int) -> Image:
        if level not in self._levels:
            self._levels[level] = np.asarray(cv2.pyrDown(self.halved(level - 1)), np.uint8)
        return self._levels[level]


def level_for(step_px: float) -> int:
    """How often to halve an image before sampling it every `step_px` pixels."""
    return max(int(np.log2(step_px) + 0.2), 0)
