"""The finder, which proposes where subjects are from a small copy of the whole picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from onnxruntime import InferenceSession

from pose_pipeline.core.limits import check_limit
from pose_pipeline.detectors.crops.body import Body, Placement
from pose_pipeline.detectors.crops.views import Picture, View, as_complex
from pose_pipeline.detectors.learned.head import ForwardPass, Weights
from pose_pipeline.detectors.learned.maps import FINDER_STRIDE, finder_gains
from pose_pipeline.detectors.networks.heatmaps import centre_of_mass

LARGEST_OVERVIEW_PIXELS = 4608**2


@dataclass(frozen=True)
class Peak:
    placement: Placement
    strength: float
    """The finder's output at the peak, from 0 to 1. It is about 0.7 for a subject in plain view."""


@dataclass(frozen=True)
class Finder:
    backbone: InferenceSession
    head: Weights
    body: Body
    channels: int

    def peaks(self, picture: Picture, min_strength: float) -> list[Peak]:
        """Return the peaks above `min_strength`, strongest first. Each scale searched covers a factor of 2 in size."""
        smallest, largest = np.log2(self.body.size_range)
        count = max(int(np.ceil(largest - smallest)), 1)
        scales = 2 ** ((smallest + largest) / 2 + np.arange(count) - (count - 1) / 2)
        found = (peak for scale in scales for peak in self._peaks_at(picture, scale, min_strength))
        return sorted(found, key=lambda peak: -peak.strength)

    def _peaks_at(self, picture: Picture, scale: float, min_strength: float) -> list[Peak]:
        length_px = scale * self.body.length_px
        view = View(0, scale * self.body.finder_step_px)
        rows, columns = (int(np.ceil(side / abs(view.step) / 16)) * 16 for side in picture.shape)
        source = "a {1} × {0} image, searched for subjects {2:.0f} px long".format(*picture.shape, length_px)
        check_limit(source, "pixels to search", rows * columns, LARGEST_OVERVIEW_PIXELS)
        overview = picture.crop(view, (rows, columns), self.channels)
        maps = ForwardPass(self.head, self.backbone.run(None, {"image": overview[None]})).maps[0]
        chance: Any = np.exp(-np.logaddexp(0, -maps[..., 0]))
        y, x = np.nonzero((chance > min_strength) & (chance == cv2.dilate(chance, np.ones((3, 3), np.uint8))))
        cells, _ = centre_of_mass(chance[None], np.zeros_like(x), np.stack([x, y], axis=1), radius=1)
        centres, gains = view.to_image(as_complex(cells) * FINDER_STRIDE), finder_gains(maps[y, x]) * scale
        placements = map(Placement, centres.tolist(), (gains if self.body.turns else abs(gains)).tolist())
        return list(map(Peak, placements, chance[y, x].tolist()))
