"""The picture of the scene without its animals."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Image
from pose_pipeline.detectors.silhouette.light import Light

DARK, LIGHT = -1, 1
"""The sign of an animal's difference from the background."""
_PEAK_BLUR_PX, _WIDEST_BAR_PX = 1.0, 9
_DISPUTED = 0.25
"""Two pictures of the background disagree where they differ by this share of an animal's contrast."""


def learn_background(samples: list[Image]) -> tuple[Image, list[Image]]:
    """Return the background, and the samples in its light.

    It is the median of the samples, except where an animal stays long enough to be in that median.
    """
    light = Light(ranked(samples, len(samples) // 2))
    samples = [light.undone(image) for image in samples]
    background = ranked(samples, len(samples) // 2)
    contrast = max(
        usual_contrast(blurred_difference(image, background, sign) for image in samples) for sign in (DARK, LIGHT)
    )
    spare = len(samples) // 24  # The very extremes are noise, or a passing hand.
    for sign, rank in ((DARK, len(samples) - 1 - spare), (LIGHT, spare)):
        background = _without_residents(background, ranked(samples, rank), sign, contrast)
    return background, samples


def ranked(images: list[Image], rank: int) -> Image:
    """Each pixel's value of this rank among the images, from 0 for the darkest. It is found one bit at a time."""
    result = np.zeros_like(images[0])
    for bit in 2 ** np.arange(8, dtype=np.uint8)[::-1]:
        trial, below = result | bit, np.zeros_like(result)
        for image in images:
            below += image < trial
        result = np.where(below <= rank, trial, result)
    return result


def blurred_difference(image: Image, background: Image, sign: int) -> Image:
    """How much darker or lighter than the background each place is; 0 where it is the other."""
    difference = cv2.subtract(background, image) if sign == DARK else cv2.subtract(image, background)
    return np.asarray(cv2.GaussianBlur(difference, (0, 0), _PEAK_BLUR_PX), np.uint8)


def usual_contrast(differences: Iterable[Image]) -> float:
    """The greatest difference in a sample that shows an animal, as a third of them are assumed to."""
    return float(np.quantile([each.max() for each in differences], 0.7))


def _without_residents(median: Image, extreme: Image, sign: int, contrast: float) -> Image:
    """Take the `extreme` picture wherever the two disagree and the outline of that place is in the `median`.

    Whichever picture has the outline has the object. So an animal that sleeps is removed, and a hand is not added.
    """
    apart = blurred_difference(median, extreme, sign)
    # A grid in the floor cuts a place into strips, whose edges are not its outline.
    closed = cv2.morphologyEx(apart, cv2.MORPH_CLOSE, np.ones((_WIDEST_BAR_PX,) * 2, np.uint8))
    disputed = cv2.dilate((closed > _DISPUTED * contrast).view(np.uint8), np.ones((5, 5), np.uint8))
    places: Any
    count, places = cv2.connectedComponents(disputed)
    inside = disputed > 0
    # The picture that has the object is the steeper one there, once the floor's own pattern is blurred away.
    first, second = _slopes(median, inside), _slopes(extreme, inside)
    vote = (first**2 - second**2).sum(axis=0)
    is_resident = np.bincount(places[inside], vote, count) > 0
    return np.where(is_resident[places], extreme, median)


def _slopes(image: Image, where: Bools) -> Floats:
    blurred = cv2.GaussianBlur(image.astype(np.float32), (0, 0), _WIDEST_BAR_PX / 2)
    return np.array([cv2.Sobel(blurred, -1, *order)[where] for order in ((1, 0), (0, 1))])
