"""Shapes as complex numbers, x + iy, so that a product turns and scales them.

A box is a centre and a gain: it puts the mean shape, whose diameter is 1, at `centre + gain * mean`.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pose_pipeline.algorithms.body.ellipses import ellipses_of, points_of
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.crops.views import Complexes, as_complex, as_pairs

ALIGNMENT_ROUNDS = 5
SYMMETRY_TOLERANCE = 0.02
"""Mean distance, in diameters, between a shape and its mirror image for it to count as symmetric."""


def to_complex(points: Floats) -> Complexes:
    return as_complex(points).astype(np.complex64)


def fit_boxes(mean: Complexes, shapes: Complexes) -> tuple[Complexes, Complexes]:
    """The centre and gain, each (N, 1), that bring `mean` nearest to the known points of each of (N, K) `shapes`."""
    known = np.isfinite(shapes) & np.isfinite(mean)
    source, target = np.where(known, mean, 0), np.where(known, shapes, 0)
    count = known.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)
    source_centre, target_centre = (values.sum(axis=1, keepdims=True) / count for values in (source, target))
    source = (source - source_centre) * known
    gain = (source.conj() * target).sum(axis=1, keepdims=True) / (abs(source) ** 2).sum(axis=1, keepdims=True).clip(
        1e-9
    )
    return target_centre - gain * source_centre, gain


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
    from scipy.optimize import linear_sum_assignment

    centred = mean - mean.mean()
    order = linear_sum_assignment(abs(centred[:, None] + centred.conj()) ** 2)[1]
    image = -centred[order].conj()
    centre, gain = fit_boxes(image, mean[None])
    return order if abs(centre + gain * image - mean).mean() < SYMMETRY_TOLERANCE else None


class Form(Protocol):
    """What the regression predicts: a step from (N, K) shapes to better ones, in each shape's own frame."""

    def step(self, shapes: Complexes, targets: Complexes) -> Floats: ...

    def moved(self, shapes: Complexes, steps: Floats) -> Complexes: ...


@dataclass(frozen=True)
class Landmarks:
    """All points move at once, along the main ways in which they vary."""

    mean: Complexes
    basis: Floats
    """(D, 2K) orthonormal rows."""

    def step(self, shapes: Complexes, targets: Complexes) -> Floats:
        offsets = (targets - shapes) / fit_boxes(self.mean, shapes)[1]
        return as_pairs(offsets).reshape(len(shapes), -1) @ self.basis.T

    def moved(self, shapes: Complexes, steps: Floats) -> Complexes:
        offsets = to_complex((steps @ self.basis).reshape(*shapes.shape, 2))
        return shapes + offsets * fit_boxes(self.mean, shapes)[1]


class Ellipses:
    """The step is current⁻¹ ∘ target: a shift along the body's axes, a turn, and changes of length and aspect."""

    WEIGHTS = np.array([1, 1, 0.5, 0.35, 0.25], np.float32)
    """Roughly how many body lengths the outline moves for a unit of each parameter."""

    def step(self, shapes: Complexes, targets: Complexes) -> Floats:
        current = ellipses_of(as_pairs(shapes))
        step = ellipses_of(as_pairs(targets)) - current
        step[:, :2] = as_pairs(to_complex(step) / self._axis(current))
        step[:, 2] = np.angle(np.exp(1j * step[:, 2]))
        return step * self.WEIGHTS

    def moved(self, shapes: Complexes, steps: Floats) -> Complexes:
        current, step = ellipses_of(as_pairs(shapes)), steps / self.WEIGHTS
        step[:, :2] = as_pairs(to_complex(step) * self._axis(current))
        return to_complex(points_of(current + step))

    @staticmethod
    def _axis(ellipses: Floats) -> Complexes:
        return 2 ** ellipses[:, 3] * np.exp(1j * ellipses[:, 2])
