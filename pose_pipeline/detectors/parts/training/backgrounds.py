"""Images in which to seek false poses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.parts.model import HogModel
from pose_pipeline.detectors.parts.training.linear import Level

SIDE_CELLS = 128
"""About how much of a large image is searched at a time."""


@dataclass(frozen=True)
class Background:
    load: Callable[[], Image]
    parts: Floats
    """(subjects, P, 2) what it truly holds; no rows for an image without subjects."""

    def levels(self, model: HogModel, rng: np.random.Generator) -> list[Level]:
        """Two levels an octave, at scales that differ each time. A large image is shrunk, or else cropped."""
        image = self.load()
        size = np.array(image.shape[1::-1])
        largest, smallest = model.scales or (min(1, SIDE_CELLS * model.cell_px / np.sqrt(size.prod())), 0)
        largest *= 2 ** -rng.uniform(0, 0.5)
        side = round(SIDE_CELLS * model.cell_px / largest) if model.scales else size.max()
        left, top = np.clip(rng.integers(size) - side // 2, 0, np.maximum(size - side, 0))
        crop = image[top : top + side, left : left + side]
        levels = Level.all_of(replace(model, levels_per_octave=2), crop, largest, min(smallest, largest))
        return [level.moved(left, top) for level in levels]


def sample_patches(backgrounds: Sequence[Background], model: HogModel, rng: np.random.Generator) -> Floats:
    """(N, D) patches from anywhere in up to 60 of the images, in random order."""
    patches = [
        level.patches(rng.integers(level.maps.size, size=(60, 2)))
        for index in np.resize(rng.permutation(len(backgrounds)), 60).tolist()
        for level in backgrounds[index].levels(model, rng)[:4]
    ]
    if not patches:
        raise UserError("the negative images are too small to hold a part of the subject")
    return rng.permutation(np.concatenate(patches))
