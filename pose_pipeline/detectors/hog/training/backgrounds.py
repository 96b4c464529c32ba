"""Images in which to seek false poses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.hog.training.layout import Layout
from pose_pipeline.detectors.hog.training.linear import Level

SIDE_CELLS = 128
"""About how much of a large image is searched at a time."""


@dataclass(frozen=True)
class Background:
    load: Callable[[], Image]
    parts: Floats
    """(subjects, P, 2) what it truly holds; no rows for an image without subjects."""
    quarter_turns: tuple[int, ...] = (0,)
    """The ways in which it may be turned. One that holds `parts` is left as it is."""

    def levels(self, model: HogModel, rng: np.random.Generator) -> list[Level]:
        """Two levels an octave, at scales that differ each time. A large image is shrunk, or else cropped."""
        image = self.load()
        if not len(self.parts):
            image = np.rot90(image[:, :: rng.choice([-1, 1])], rng.choice(self.quarter_turns)).copy()
        size = np.array(image.shape[1::-1])
        largest, smallest = model.scales or (min(2, SIDE_CELLS * model.cell_px / np.sqrt(size.prod())), 0)
        largest *= 2 ** -rng.uniform(0, 0.5)
        side = round(SIDE_CELLS * model.cell_px / largest) if model.scales else size.max()
        left, top = np.clip(rng.integers(size) - side // 2, 0, np.maximum(size - side, 0))
        crop = image[top : top + side, left : left + side]
        levels = Level.all_of(replace(model, levels_per_octave=2), crop, largest, min(smallest, largest))
        return [level.moved(left, top) for level in levels]


def gather_backgrounds(
    negatives: Sequence[Callable[[], Image]], images: Sequence[LabelledImage], layout: Layout, turns: bool
) -> list[Background]:
    """The `negatives`, or else the labelled images round their subjects.

    Negatives seldom show the subjects' own surroundings. Labelled images do, and when upside down they hold no
    upright subject, labelled or not.
    """
    if not negatives:
        return [Background(image.load, layout.parts(image.poses)) for image in images]
    nobody = np.empty((0, len(layout), 2))
    upside_down = [] if turns else [Background(image.load, nobody, (2,)) for image in images[: len(negatives) // 2]]
    return [Background(load, nobody, (0, 0, 1, 2, 3)) for load in negatives] + upside_down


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
