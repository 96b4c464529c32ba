"""Square cuts of a picture around its subjects, all at one size."""

from typing import NamedTuple

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.detectors.cascade.shapes import Complexes

SUBJECT_PX = 80
"""The diameter of a subject in its patch."""
PATCH_PX = 2 * SUBJECT_PX
PATCH_CENTRE = (PATCH_PX - 1) / 2 * (1 + 1j)


class View(NamedTuple):
    """An affine map: the offset z from the middle of a cut shows the point `centre + gain * z + skew * conj(z)`."""

    centre: complex
    gain: complex
    skew: complex = 0

    def offsets(self, points: Complexes) -> Complexes:
        """The z of each of the picture's points."""
        moved = points - self.centre
        return (np.conj(self.gain) * moved - self.skew * moved.conj()) / (abs(self.gain) ** 2 - abs(self.skew) ** 2)


class Picture:
    """A grey picture that can be cut at any scale without aliasing."""

    def __init__(self, image: Image) -> None:
        self._octaves = [image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)]

    @property
    def grey(self) -> Image:
        return np.asarray(self._octaves[0], np.uint8)

    def cut(self, view: View, side: int) -> Image:
        centre, gain, skew = view
        octave = max(round(np.log2(abs(gain) + abs(skew))), 0)
        while len(self._octaves) <= octave:
            self._octaves.append(cv2.pyrDown(self._octaves[-1]))
        across, down = gain + skew, 1j * (gain - skew)
        columns = np.array([across, down, centre - (across + down) * (side - 1) / 2]) / 2**octave
        square = cv2.warpAffine(
            self._octaves[octave],
            np.array([columns.real, columns.imag], np.float64),
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(square, np.uint8)

    def patch(self, view: View) -> Image:
        """A `cut` for the regression. It is blurred a little, since that reads single pixels."""
        return np.asarray(cv2.GaussianBlur(self.cut(view, PATCH_PX), (3, 3), 0), np.uint8)
