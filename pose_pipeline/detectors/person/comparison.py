"""Comparing what two close-ups show."""

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.person.anatomy import JOINTS, SKELETON
from pose_pipeline.detectors.person.landmarks import Sighting

AGREEMENT_SIGMA = 0.1
"""Two placings of a keypoint agree by a Gaussian of their distance, whose width is this share of the body's radius."""
SAME_PLACE = 0.2
"""Two sightings are of one person if half of their joints are nearer than this share of the larger radius."""
MIRRORED = list(SKELETON.mirrored)


def _distances(one: Sighting, other: Sighting) -> Floats:
    """(2, joints) distances as shares of the radius, first with the sides as named and then with them exchanged."""
    radius = max(abs(one.circle.up), abs(other.circle.up), 1.0)
    return abs(np.stack([other.points, other.points[MIRRORED]]) - one.points)[:, JOINTS] / radius


def certainty(one: Sighting, other: Sighting) -> float:
    """How surely two close-ups show one person, from 0 to 1. Those of other things seldom agree with their mirror image."""
    weights = (one.in_view * other.in_view)[JOINTS]
    agreement = np.exp(-0.5 * (_distances(one, other).min(axis=0) / AGREEMENT_SIGMA) ** 2) @ weights
    return float(np.sqrt(one.quality * other.quality) * agreement / (weights.sum() + 1e-6))


def same_person(one: Sighting, other: Sighting) -> bool:
    shown = np.minimum(one.in_view, other.in_view)[JOINTS] > 0.5
    return bool(shown.any() and np.median(_distances(one, other).min(axis=0)[shown]) < SAME_PLACE)
