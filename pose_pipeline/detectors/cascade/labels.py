"""What both trainers need to know about the labels: the mean shape, and each subject's box."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.body.ellipses import is_ellipse, points_of
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.detectors.cascade.shapes import fit_boxes, mean_shape, mirror_order, to_complex
from pose_pipeline.detectors.crops.views import Complexes, Picture, View

FEWEST_SUBJECTS = 5
DIRECTIONS = 12
UPRIGHT_AGREEMENT = 0.9
"""Subjects whose directions, as unit vectors, have a mean at least this long are taken to stay upright."""
UPRIGHT_TILT = 0.08
"""Radians."""


@dataclass(frozen=True)
class Subjects:
    images: tuple[LabelledImage, ...]
    image_of: Ints
    shapes: Complexes
    """(N, K) with the mean shape's point wherever a label lacks one."""
    centre: Complexes
    gain: Complexes
    mean: Complexes
    directions: int
    """1 for subjects that stay upright."""
    mirrored: Ints | None
    """The order of a mirror image's points, if that is known."""

    @classmethod
    def of(cls, labelled: LabelledSet) -> "Subjects":
        skeleton = labelled.skeleton
        image_of = np.repeat(np.arange(len(labelled.images)), [len(image.poses) for image in labelled.images])
        shapes = to_complex(np.concatenate([image.poses for image in labelled.images]))
        known = np.isfinite(shapes)
        usable = known.sum(axis=1) >= max(len(skeleton) / 2, 2)
        usable[usable] = np.nanstd(shapes[usable], axis=1) > 1
        if usable.sum() < FEWEST_SUBJECTS:
            raise UserError(
                f"a cascade needs {FEWEST_SUBJECTS} subjects that each have two keypoints or more, and half of the "
                f"skeleton; these labels have {usable.sum()}"
            )
        if never := [
            name for name, seen in zip(skeleton.keypoints, known[usable].any(axis=0), strict=True) if not seen
        ]:
            raise UserError(f"a cascade cannot learn keypoints that are never labelled: {', '.join(never)}")
        image_of, shapes = image_of[usable], shapes[usable]

        mean = mean_shape(shapes)
        if is_ellipse(skeleton):
            aspect = np.median(abs(shapes[:, 3] - shapes[:, 4]) / abs(shapes[:, 1] - shapes[:, 2]))
            mean = to_complex(points_of(np.array([0, 0, 0, 0, np.log2(aspect)])))
        centre, gain = fit_boxes(mean, shapes)
        upright = not is_ellipse(skeleton) and abs(np.mean(gain / abs(gain))) >= UPRIGHT_AGREEMENT
        mirrored = mirror_order(mean) if upright else None
        if is_ellipse(skeleton):
            mirrored = np.array([0, 1, 2, 4, 3])
        elif skeleton.mirror_pairs and not upright:
            mirrored = np.array(skeleton.mirrored)
        shapes = np.where(np.isfinite(shapes), shapes, centre + gain * mean)
        directions = 1 if upright else DIRECTIONS
        return cls(labelled.images, image_of, shapes, centre[:, 0], gain[:, 0], mean, directions, mirrored)

    def views(
        self, count: int, diameter_px: float, stretch: float, random: np.random.Generator
    ) -> Iterator[tuple[Picture, View, Complexes]]:
        """`count` views, each of a subject at that diameter, with its points as offsets. Subjects take turns.

        Views are mirrored and turned as the subjects allow, and stretched by about `stretch` along a random axis.
        """
        chosen = np.sort(np.resize(random.permutation(len(self.shapes)), count))
        for image in np.unique(self.image_of[chosen]):
            picture = Picture(self.images[image].load(), grey=True)
            for turn, subject in enumerate(chosen[self.image_of[chosen] == image]):
                angle = random.normal(0, UPRIGHT_TILT) if self.directions == 1 else random.uniform(0, 2 * np.pi)
                gain = abs(self.gain[subject]) / diameter_px * np.exp(1j * angle)
                skew = gain * complex(*random.normal(0, stretch, 2))
                shape = self.shapes[subject]
                if self.mirrored is not None and (turn + image) % 2:
                    gain, skew, shape = -skew, -gain, shape[self.mirrored]
                view = View(self.centre[subject], gain, skew)
                yield picture, view, view.to_crop(shape)
