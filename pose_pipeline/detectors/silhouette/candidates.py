"""Offering each body in both of its directions, for Pose-NMS and limb mixing to choose between."""

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.silhouette.bodies import Bodies
from pose_pipeline.detectors.silhouette.heading import TRAVEL_ODDS, learn_weights, steady_runs, travel_votes
from pose_pipeline.detectors.silhouette.survey import Kind

SKELETON = Skeleton(("nose", "centre", "tail_base"), edges=((1, 0), (1, 2)))
TOUCHING = 0.7
"""The confidence in a body that was divided from another."""
WHOLE_AREA, WHOLE_LENGTH = 0.6, 0.75
"""Below these shares of its usual self a body is partly hidden or curled up. Above their inverses it has company."""
_LEAST_FRAMES = 10
LEAST_SHARE = 0.02
"""The less likely direction keeps this share of the other's score, so that the frames around it can overrule."""


def both_directions(bodies: Bodies, kind: Kind) -> Candidates:
    shapes, travel = bodies.shapes, travel_votes(bodies.shapes, bodies.step, kind.length)
    sureness = np.where(bodies.touching, TOUCHING, 1) * _likeness(shapes.area, kind.area, bodies, WHOLE_AREA)
    pointed = _likeness(lengths(shapes.axis), kind.length, bodies, WHOLE_LENGTH)
    weights = _heading_weights(bodies, kind, travel, sureness * pointed == 1)
    odds = shapes.profile @ weights * (sureness * pointed) ** 2 + TRAVEL_ODDS * travel
    points = [np.stack([shapes.tips[:, head], shapes.centre, shapes.bases[:, 1 - head]], axis=1) for head in (0, 1)]
    return Candidates.of(
        kind.outliner.in_frame(np.concatenate(points)),
        frame=np.tile(shapes.frame, 2),
        identity=np.tile(bodies.identity, 2),
        confidence=np.tile(sureness[:, None] * np.column_stack([pointed, np.ones(len(shapes)), pointed]), (2, 1)),
        score=np.tile(sureness, 2) * np.maximum(np.exp(np.minimum(np.append(odds, -odds), 0)), LEAST_SHARE),
    )


def _heading_weights(bodies: Bodies, kind: Kind, travel: Floats, is_clear: Bools) -> Floats:
    """Learn from the bodies that are in clear view, and from the samples', which serve where there are few."""
    run, sign = steady_runs(bodies.shapes, bodies.identity, is_clear, kind.length)
    return learn_weights(
        np.concatenate([kind.seen.profile, (bodies.shapes.profile * sign[:, None])[is_clear]]),
        np.append(np.zeros(len(kind.seen)), (travel * sign)[is_clear]),
        np.append(-1 - np.arange(len(kind.seen)), run[is_clear]),
    )


def _likeness(sizes: Floats, of_kind: float, bodies: Bodies, least: float) -> Floats:
    """1 for sizes near each animal's own usual one, or near its kind's if it was seldom seen alone."""
    share = np.maximum(sizes / of_kind, 1e-3)
    for identity in np.unique(bodies.identity):
        own = bodies.identity == identity
        share[own] /= np.median(np.append(share[own & ~bodies.touching], np.ones(_LEAST_FRAMES)))
    return np.minimum(np.minimum(share, 1 / np.maximum(share, 1)) / least, 1)
