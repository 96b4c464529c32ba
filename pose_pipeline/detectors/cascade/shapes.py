"""Shapes as complex numbers, x + iy, so that a product turns and scales them.

A box is a centre and a gain: it puts the mean shape, whose diameter is 1, at `centre + gain * mean`.
"""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.body.ellipses import ellipses_of, points_of
from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.crops.views import Complexes, as_complex, as_pairs


def to_complex(points: Floats) -> Complexes:
    return as_complex(points).astype(np.complex64)


def fit_boxes(mean: Complexes, shapes: Complexes) -> tuple[Complexes, Complexes]:
    """The centre and gain, each (N, 1), that bring `mean` nearest to the known points of each of (N, K) `shapes`."""
    known = np.isfinite(shapes) & np.isfinite(mean)
    source, target = np.where(known, mean, 0), np.where(known, shapes, 0)
    count = known.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)
    source_centre, target_centre = (values.sum(axis=1, keepdims=True) / count for values in (source, target))
    source = (source - source_centre) * known
    spread = (abs(source) ** 2).sum(axis=1, keepdims=True).clip(1e-9)
    gain = (source.conj() * target).sum(axis=1, keepdims=True) / spread
    return target_centre - gain * source_centre, gain


@dataclass(frozen=True)
class Landmarks:
    """A step moves all points at once, along the principal components of their variation."""

    mean: Complexes
    basis: Floats
    """(D, 2K) the principal components, as orthonormal rows."""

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


Form = Landmarks | Ellipses
"""Turns two sets of (N, K) shapes into the `step` between them, which the regression predicts, and applies it."""
