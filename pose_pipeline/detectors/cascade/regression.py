"""Cascaded pose regression: each stage reads pixels placed by the current pose, and its ferns move that pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.progress import Progress
from pose_pipeline.detectors.cascade.ferns import Ferns, fit_ferns
from pose_pipeline.detectors.cascade.patches import PATCH_PX
from pose_pipeline.detectors.cascade.shapes import Form, fit_boxes
from pose_pipeline.detectors.crops.views import Complexes

STAGES = 60
FERNS_PER_STAGE = 40
PIXELS_PER_STAGE = 300
FIRST_REACH, LAST_REACH = 0.2, 0.05
"""Pixels are read this many diameters from the shape in the first and last stages, as the pose improves."""
_FLAT_CONTRAST = 4.0


@dataclass(frozen=True)
class Probes:
    """Pose-indexed pixels: each lies part of the way between two points, plus an offset that turns with the pose."""

    ends: Ints
    """(P, 2) the two keypoints that each pixel lies between."""
    along: Floats
    offset: Complexes

    @classmethod
    def draw(cls, mean: Complexes, reach: float, random: np.random.Generator) -> "Probes":
        first = random.integers(len(mean), size=PIXELS_PER_STAGE)
        # Near points move together, so the line between them stays on the same piece of the subject.
        second = (abs(mean[first, None] - mean) / reach - random.gumbel(size=(len(first), len(mean)))).argmin(axis=1)
        along, radius, turn = random.random((3, PIXELS_PER_STAGE), np.float32)
        offset = reach * np.sqrt(radius) * np.exp(2j * np.pi * turn)
        return cls(np.stack([first, second], axis=1), along, offset.astype(np.complex64))

    def read(self, patches: Image, patch_of: Ints, shapes: Complexes, mean: Complexes) -> Floats:
        """(N, P) pixel values for shapes in patch coordinates, in units of each shape's contrast."""
        blend = np.zeros((len(mean), len(self.ends)), np.complex64)
        for end, share in zip(self.ends.T, (1 - self.along, self.along), strict=True):
            blend[end, np.arange(len(end))] += share
        places = shapes @ blend + fit_boxes(mean, shapes)[1] * self.offset
        x, y = ((part + 0.5).clip(0, PATCH_PX - 1).astype(np.int32) for part in (places.real, places.imag))
        values = patches.take((patch_of[:, None] * PATCH_PX + y) * PATCH_PX + x).astype(np.float32)
        return values / (values.std(axis=1, keepdims=True) + _FLAT_CONTRAST)


@dataclass(frozen=True)
class Cascade:
    form: Form
    mean: Complexes
    stages: Sequence[tuple[Probes, Ferns]]

    def refine(self, patches: Image, shapes: Complexes) -> Complexes:
        """Return (N, K) refined shapes, given one starting shape in each of N patches."""
        for probes, ferns in self.stages:
            pixels = probes.read(patches, np.arange(len(shapes)), shapes, self.mean)
            shapes = self.form.moved(shapes, ferns.predict(pixels))
        return shapes


@dataclass(frozen=True)
class TrainingSet:
    """N starts and their targets, in the coordinates of the patch that `patch_of` names."""

    patches: Image
    patch_of: Ints
    starts: Complexes
    targets: Complexes


def fit_cascade(
    form: Form, mean: Complexes, samples: TrainingSet, random: np.random.Generator, progress: Progress
) -> Cascade:
    shapes, stages = samples.starts, []
    for stage, reach in enumerate(np.geomspace(FIRST_REACH, LAST_REACH, STAGES)):
        probes = Probes.draw(mean, reach, random)
        pixels = probes.read(samples.patches, samples.patch_of, shapes, mean)
        ferns, steps = fit_ferns(pixels, form.step(shapes, samples.targets), FERNS_PER_STAGE, random)
        shapes = form.moved(shapes, steps)
        stages.append((probes, ferns))
        progress("Fitting the cascade", stage + 1, STAGES)
    return Cascade(form, mean, stages)
