"""What one close-up of a body shows, and how two such sightings compare."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.crops.views import Complexes
from pose_pipeline.detectors.person.anatomy import JOINTS, SKELETON, Circle
from pose_pipeline.detectors.person.outline import Outline

SURE = 0.42
"""Few things other than people reach this quality in two close-ups that agree."""
UPSIDE_DOWN_DOUBT = 0.2
"""A body that is upside down loses this share of its quality, and one that lies loses half of it. Most are upright."""
AGREEMENT_SIGMA = 0.1
"""Two placings of a joint agree by a Gaussian of their distance, whose width is this share of the body's radius."""
SAME_PLACE = 0.2
"""Two sightings have one pose if half of their joints are nearer than this share of the larger radius."""
FLESH = 0.1
"""A body reaches past its keypoints by this share of its radius."""
MIRRORED = list(SKELETON.mirrored)


@dataclass(frozen=True, eq=False)
class Sighting:
    """Points are complex numbers, in the image's pixels."""

    presence: float
    """The network's belief that the close-up shows a person."""
    circle: Circle
    """Where the network would place the next close-up."""
    points: Complexes
    """(K,) the peak of each keypoint's heatmap."""
    heights: Floats
    """(K,) the heatmap's value at that peak, from 0 to 1."""
    rivals: Complexes
    """(K,) the points again, with each that has a rival peak moved there."""
    in_view: Floats
    """(K,) the belief that each keypoint is in the picture. It is 0 for one that is placed outside it."""
    mirrored: bool = False
    """Whether the network saw a mirror image. The keypoints have their true names either way."""
    layers: tuple[Outline, ...] = ()
    """The outlines that were painted on the close-up, from back to front."""

    @cached_property
    def quality(self) -> float:
        """How much this looks like a person, from 0 to 1. Heatmaps are sharp on a body and vague on other things."""
        weights = self.in_view[JOINTS]
        prior = 1 - UPSIDE_DOWN_DOUBT * (1 + np.sin(np.angle(self.circle.up))) / 2
        return self.presence * float(prior * weights @ self.heights[JOINTS] / (weights.sum() + 1e-6))

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.points, FLESH * abs(self.circle.up))

    def with_sides_of(self, other: "Sighting") -> "Sighting":
        """Return this sighting, with left and right exchanged if it then fits the other better."""
        as_named, exchanged = np.minimum(_distances(other, self), 3 * AGREEMENT_SIGMA).sum(axis=1)
        if as_named <= exchanged:
            return self
        columns = ("points", "heights", "rivals", "in_view")
        return replace(self, **{name: getattr(self, name)[MIRRORED] for name in columns})


def certainty(one: Sighting, other: Sighting) -> float:
    """How surely two close-ups show one person, from 0 to 1. Other things seldom get the same pose in both."""
    weights = (one.in_view * other.in_view)[JOINTS]
    agreement = np.exp(-0.5 * (_distances(one, other).min(axis=0) / AGREEMENT_SIGMA) ** 2) @ weights
    return float(np.sqrt(one.quality * other.quality) * agreement / (weights.sum() + 1e-6))


def same_person(new: Sighting, known: Sighting) -> bool:
    """Whether two sightings have one pose, or else lie on one body, as a body and its upside-down reading do.

    A person behind another also lies on that body. They count as a second person if seen with the first painted out.
    """
    new_shown, known_shown = (seen.in_view[JOINTS] > 0.5 for seen in (new, known))
    if known.outline not in new.layers and (
        known.outline.covers(new.points[JOINTS][new_shown]) or new.outline.covers(known.points[JOINTS][known_shown])
    ):
        return True
    near = _distances(new, known).min(axis=0)[new_shown & known_shown] < SAME_PLACE
    return bool(2 * near.sum() > len(near))


def _distances(one: Sighting, other: Sighting) -> Floats:
    """(2, joints) distances as shares of the radius, first with the sides as named and then with them exchanged."""
    radius = max(abs(one.circle.up), abs(other.circle.up), 1.0)
    return abs(np.stack([other.points, other.points[MIRRORED]]) - one.points)[:, JOINTS] / radius
