"""The images in which training mines hard negatives."""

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
"""A large image is searched in a region of about this many HOG cells a side."""


@dataclass(frozen=True)
class Background:
    load: Callable[[], Image]
    parts: Floats
    """(subjects, P, 2) the parts of its labelled subjects. An image without subjects has no rows."""
    quarter_turns: tuple[int, ...] = (0,)
    """The rotations to choose from, in quarter turns. An image with labelled subjects is never rotated."""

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
    """Return the `negatives` as backgrounds or, without any, the labelled images.

    Negatives seldom show the subjects' own surroundings, so some labelled images are added upside down if subjects stay
    upright. They then hold no upright subject, labelled or not.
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
