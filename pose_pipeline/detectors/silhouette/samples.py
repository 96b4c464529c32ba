"""Choosing the frames from which a clip's background and animals are learned."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image

KEPT = 48
"""How many frames are kept. More would not make the background cleaner, since these are chosen to differ."""
LOOKED_AT = 500
"""At least this many frames are compared, evenly spaced, or all frames of a shorter clip."""
MOST_PIXELS = 2_100_000
"""Frames larger than 1080p are shrunk, to bound the memory."""
_THUMBNAIL_PIXELS = 20_000
_NOISE_LEVELS = 12


def as_grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def shrunk(image: Image, factor: int) -> Image:
    """Average squares of `factor` pixels a side. Rows and columns that do not fill one are dropped."""
    if factor == 1:
        return image
    height, width = image.shape[0] // factor, image.shape[1] // factor
    whole = image[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def shrink_factor(image: Image, most_pixels: int) -> int:
    return min(int(np.ceil(np.sqrt(image.size / most_pixels))), *image.shape)


@dataclass
class Samples:
    """Grey frames of one clip, in order, gathered in one pass.

    When there are too many, the one that is most like its predecessor goes. So an animal's long rest takes few of
    them, and a brief walk takes many, which shows the floor under the resting place.
    """

    frames: list[int] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    factor: int = 1
    """The frame's pixels along one side of a sample's pixel."""
    _thumbnails: list[Image] = field(default_factory=list)
    _changes: list[float] = field(default_factory=list)
    _offered: int = 0

    def offer(self, frame: int, grey: Callable[[], Image], expected: int = 0) -> None:
        """Consider the next frame. `expected` is about how many there will be, or 0 if that is not known."""
        self._offered += 1
        if (self._offered - 1) % max(max(expected, self._offered) // LOOKED_AT, 1):
            return
        image = grey()
        self.factor = shrink_factor(image, MOST_PIXELS)
        self.frames.append(frame)
        self.images.append(np.array(shrunk(image, self.factor)))
        self._thumbnails.append(shrunk(image, shrink_factor(image, _THUMBNAIL_PIXELS)))
        self._changes.append(self._change(len(self.frames) - 1))
        if len(self.frames) > KEPT:
            self._drop_one()

    def _change(self, index: int) -> float:
        difference = cv2.absdiff(self._thumbnails[index], self._thumbnails[max(index - 1, 0)])
        return float(cv2.subtract(difference, _NOISE_LEVELS).sum())  # type: ignore[call-overload]

    def _drop_one(self) -> None:
        changes = np.sqrt(self._changes[1:-1]) + 1  # The root keeps a hand or a flash from taking every place.
        gaps = np.subtract(self.frames[2:], self.frames[:-2])
        index = 1 + int((changes / changes.mean() + 0.5 * gaps / gaps.mean()).argmin())
        for column in (self.frames, self.images, self._thumbnails, self._changes):
            del column[index]
        self._changes[index] = self._change(index)
