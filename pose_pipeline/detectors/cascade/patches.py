"""Square crops around a picture's subjects, all at one size."""

from dataclasses import replace

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.detectors.crops.views import Picture, View

SUBJECT_PX = 80
"""The diameter of a subject in its patch."""
PATCH_PX = 2 * SUBJECT_PX
PATCH_CENTRE = (PATCH_PX - 1) / 2 * (1 + 1j)


def cut(picture: Picture, view: View, side: int) -> Image:
    """Crop a square of `side` pixels with the view's origin in its middle."""
    across, down = view.step + view.skew, 1j * (view.step - view.skew)
    from_corner = replace(view, origin=view.origin - (across + down) * (side - 1) / 2)
    halvings = max(round(np.log2(abs(view.step) + abs(view.skew))), 0)
    return picture.warped(from_corner, (side, side), halvings, cv2.BORDER_REPLICATE)


def patch(picture: Picture, view: View) -> Image:
    """Crop a patch for the regression. It is blurred a little, because the regression reads single pixels."""
    return np.asarray(cv2.GaussianBlur(cut(picture, view, PATCH_PX), (3, 3), 0), np.uint8)
