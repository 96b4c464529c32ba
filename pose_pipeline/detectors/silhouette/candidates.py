"""Offering each body in both of its directions, for Pose-NMS and limb mixing to choose between."""

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.silhouette.bodies import Bodies
from pose_pipeline.detectors.silhouette.heading import TRAVEL_ODDS, learn_weights, travel_votes
from pose_pipeline.detectors.silhouette.survey import Kind, is_single

SKELETON = Skeleton(("nose", "centre", "tail_base"), edges=((1, 0), (1, 2)))
TOUCHING = 0.7
"""The confidence in a body that was divided from another."""
WHOLE_AREA, WHOLE_LENGTH = 0.6, 0.8
"""Below these shares of the usual, a body is partly hidden or curled up, and confidence falls with them."""
LEAST_SHARE = 0.02
"""The less likely direction keeps this share of the other's score, so that the frames around it can overrule."""


def both_directions(bodies: Bodies, kind: Kind) -> Candidates:
    shapes, travel = bodies.shapes, travel_votes(bodies.shapes, bodies.step, kind.length)
    clear = ~bodies.touching & is_single(shapes.area / kind.area)
    weights = learn_weights(
        np.concatenate([kind.seen.profile, shapes.profile[clear]]), np.append(np.zeros(len(kind.seen)), travel[clear])
    )
    sureness = np.where(bodies.touching, TOUCHING, 1) * np.minimum(shapes.area / kind.area / WHOLE_AREA, 1)
    pointed = np.minimum(lengths(shapes.axis) / kind.length / WHOLE_LENGTH, 1)
    odds = shapes.profile @ weights * (sureness * pointed) ** 2 + TRAVEL_ODDS * travel
    points = [np.stack([shapes.tips[:, head], shapes.centre, shapes.bases[:, 1 - head]], axis=1) for head in (0, 1)]
    return Candidates.of(
        kind.outliner.in_frame(np.concatenate(points)),
        frame=np.tile(shapes.frame, 2),
        confidence=np.tile(sureness[:, None] * np.column_stack([pointed, np.ones(len(shapes)), pointed]), (2, 1)),
        score=np.tile(sureness, 2) * np.maximum(np.exp(np.minimum(np.append(odds, -odds), 0)), LEAST_SHARE),
    )
