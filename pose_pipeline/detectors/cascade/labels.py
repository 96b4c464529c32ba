"""The labels as the box detector and the regression train on them: a mean shape, and a box for each subject."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_pipeline.algorithms.body.ellipses import is_ellipse, points_of
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.detectors.cascade.shapes import fit_boxes, to_complex
from pose_pipeline.detectors.crops.views import Complexes, Picture, View

FEWEST_SUBJECTS = 5
DIRECTIONS = 12
UPRIGHT_AGREEMENT = 0.9
"""Subjects whose directions, as unit vectors, have a mean at least this long are taken to stay upright."""
UPRIGHT_TILT = 0.08
"""Training views of upright subjects are tilted with this standard deviation, in radians."""
ALIGNMENT_ROUNDS = 5
SYMMETRY_TOLERANCE = 0.02
"""Mean distance, in diameters, between a shape and its mirror image for it to count as symmetric."""


@dataclass(frozen=True)
class LabelledShapes:
    images: tuple[LabelledImage, ...]
    image_of: Ints
    shapes: Complexes
    """(N, K) the labelled points. A missing one is filled in from the mean shape."""
    centre: Complexes
    gain: Complexes
    mean: Complexes
    directions: int
    """The number of headings that get a template, which is 1 for subjects that stay upright."""
    mirrored: Ints | None
    """The order of a mirror image's points, if that is known."""

    @classmethod
    def of(cls, labelled: LabelledSet) -> "LabelledShapes":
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
        if never := [skeleton.keypoints[keypoint] for keypoint in np.flatnonzero(~known[usable].any(axis=0))]:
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
        """Yield `count` views that cycle through the subjects, each at that diameter and with its points in the view.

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


def mean_shape(shapes: Complexes) -> Complexes:
    """(K,) the Procrustes mean of shapes that may lack points, turned as they are on average."""
    mean = shapes[np.isfinite(shapes).sum(axis=1).argmax()]
    for _ in range(ALIGNMENT_ROUNDS):
        centre, gain = fit_boxes(mean, shapes)
        fitted = gain[:, 0] != 0
        aligned = (shapes - centre)[fitted] / gain[fitted]
        with np.errstate(invalid="ignore"):
            mean = np.nansum(aligned, axis=0) / np.isfinite(aligned).sum(axis=0)
        mean = mean * np.exp(1j * np.angle(np.sum(gain[fitted] / abs(gain[fitted]))))
        mean -= complex(*((np.nanmin(part) + np.nanmax(part)) / 2 for part in (mean.real, mean.imag)))
        mean /= 2 * np.nanmax(abs(mean))
    return mean.astype(np.complex64)


def mirror_order(mean: Complexes) -> Ints | None:
    """The order of points that turns an upright shape into its mirror image; None if it is not symmetric."""
    centred = mean - mean.mean()
    order = linear_sum_assignment(abs(centred[:, None] + centred.conj()) ** 2)[1]
    image = -centred[order].conj()
    centre, gain = fit_boxes(image, mean[None])
    return order if abs(centre + gain * image - mean).mean() < SYMMETRY_TOLERANCE else None
