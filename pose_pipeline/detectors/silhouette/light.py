"""Undoing changes of light, as a gain that may slope across the picture."""

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, Image

BLACK = 8.0
"""Added to grey levels before they are divided, so that noise on a black floor is not taken for a change of light."""
_POINTS_A_SIDE = 12
_ZONE_STARTS = (0.0, 0.25, 0.5)
"""The gain is measured in nine zones that overlap, each half as wide and half as high as the picture."""
_LEAST_GAIN = 0.05


class Light:
    """Measures the light in a picture against a reference. Medians keep the animals out of it."""

    def __init__(self, reference: Image) -> None:
        height, width = reference.shape
        steps = (np.arange(_POINTS_A_SIDE) + 0.5) / _POINTS_A_SIDE / 2
        zones = [(left, top) for top in _ZONE_STARTS for left in _ZONE_STARTS]
        self._rows = np.array([((top + steps) * height).astype(int).repeat(len(steps)) for _, top in zones])
        self._columns = np.array([np.tile(((left + steps) * width).astype(int), len(steps)) for left, _ in zones])
        self._reference = reference[self._rows, self._columns] + np.float32(BLACK)
        self._fit = np.linalg.pinv([(1, (left + 0.25) * width, (top + 0.25) * height) for left, top in zones])

    def gain(self, image: Image) -> Floats:
        """(3,) the gain at the top left pixel, and its change for each pixel to the right and down."""
        ratios = (image[self._rows, self._columns] + np.float32(BLACK)) / self._reference
        return self._fit @ np.sort(ratios)[:, ratios.shape[1] // 2]

    def undone(self, image: Image) -> Image:
        return relit(image, self.gain(image))


@njit(cache=True, nogil=True, fastmath=True)
def relit(image: Image, gain: Floats) -> Image:
    """Return the picture as it would be in the reference's light."""
    result = np.empty_like(image)
    black, slope = np.float32(BLACK), np.float32(gain[1])
    for y in range(image.shape[0]):
        at_left = np.float32(gain[0] + gain[2] * y)
        for x in range(image.shape[1]):
            level = (image[y, x] + black) / max(at_left + slope * np.float32(x), np.float32(_LEAST_GAIN)) - black
            result[y, x] = min(max(level + np.float32(0.5), np.float32(0)), np.float32(255))
    return result
