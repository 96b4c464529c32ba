"""What all the F tests share: type II sums of squares, and the correction for unequal variances of differences."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.query.statistics.observations import Term


@dataclass(frozen=True)
class Ratio:
    """The parts of one effect's F ratio."""

    explained: float
    """The effect's sum of squares."""
    df: int
    error_variance: float
    df_error: int
    epsilon: float | None = None
    """The factor for both degrees of freedom, if the effect needs one."""


def indicators(levels: Ints, term: Term) -> Floats:
    """A column of zeros and ones for each combination of the term's levels that occurs."""
    key = levels[:, term] @ (levels.max() + 1) ** np.arange(len(term))
    return (key[:, None] == np.unique(key)).astype(float)


def basis(*columns: Floats) -> Floats:
    """Orthonormal columns that span the given ones, which may be redundant."""
    vectors, sizes, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
    return vectors[:, sizes > 1e-10 * max(sizes.max(initial=0), 1)]


def residuals(span: Floats, values: Floats) -> Floats:
    """What is left of the values after their least-squares fit by a `basis`."""
    return values - span @ (span.T @ values)


def added_by(term: Term, columns: Mapping[Term, Floats], values: Floats) -> tuple[float, int]:
    """The sum of squares and the rank that a term adds to all the terms that do not contain it."""
    others = basis(np.empty((len(values), 0)), *(own for other, own in columns.items() if not set(term) <= set(other)))
    added = basis(residuals(others, columns[term]))
    return float(np.square(added.T @ values).sum()), added.shape[1]


def greenhouse_geisser(covariance: Floats) -> float | None:
    """Epsilon for the covariance of orthonormal contrasts (Greenhouse and Geisser 1959). One contrast needs none."""
    count, spread = len(covariance), np.square(covariance).sum()
    return float(np.clip(np.trace(covariance) ** 2 / (count * spread), 1 / count, 1)) if count > 1 and spread else None
