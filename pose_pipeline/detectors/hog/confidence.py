"""The chance that a keypoint of a part model's pose is right.

A pose's score says little about one limb, since a clear head and trunk outweigh an arm that fits nowhere. So a keypoint
is also judged by its rivals: how nearly as well the subject would score with that keypoint somewhere else.
"""

import cv2
import numpy as np
from scipy.special import expit, logit

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.tree import Poses, ScoreMaps
from pose_pipeline.detectors.tree.inference import Beliefs
from pose_pipeline.detectors.tree.nbest import around_subject

WEIGHTS = np.array([0.8, 0.5, 1.92])
"""The log odds of being right for each of the `cues`. `python -m benchmarks.part_confidence fit` prints them."""
RIVAL_SPREAD = 0.06
"""A place for a keypoint weighs e times less if the best pose through it scores this much lower."""
NEAR_CELLS = 2.5  # This is about half a bone.
REACH_CELLS = 10  # Rivals are sought this far beyond the best pose, which is about the length of an arm.
ROOT_CELLS = 4  # The root stays this near its place, so that a neighbour's limbs are no rivals.
LEAST_SHARE = 1e-3

_OFFSETS = np.arange(-int(NEAR_CELLS), int(NEAR_CELLS) + 1)
_NEAR = (np.hypot(_OFFSETS, _OFFSETS[:, None]) <= NEAR_CELLS).astype(np.float32)


def chance_right(model: HogModel, maps: ScoreMaps, poses: Poses) -> Floats:
    """(N, K) the chance that each keypoint lies within half a bone of its true place, if the subject is real."""
    return expit(cues(model, maps, poses) @ WEIGHTS)


def cues(model: HogModel, maps: ScoreMaps, poses: Poses) -> Floats:
    """(N, K, 3) a constant, the log odds of the weight near each keypoint against its rivals', and the subject's score.

    The `poses` are of one subject, with the best first, and `maps` is the level on which that one was found.
    """
    alone = around_subject(model.tree, maps, poses.points[0], REACH_CELLS, ROOT_CELLS)
    beliefs = Beliefs(model.tree, alone.scores)
    cells = np.rint(alone.to_cells(poses.points[:, list(model.keypoint_parts)])).astype(int)
    x, y = np.clip(cells, 0, alone.size - 1).T
    shares = np.empty(x.shape)
    for keypoint, part in enumerate(model.keypoint_parts):
        best_through = beliefs.max_marginals(part).max(axis=0)
        weight = np.exp((best_through - best_through.max()) / RIVAL_SPREAD)
        near = cv2.filter2D(weight / weight.sum(), -1, _NEAR, borderType=cv2.BORDER_CONSTANT)
        shares[keypoint] = near[y[keypoint], x[keypoint]]
    is_searched = ((cells >= 0) & (cells < alone.size)).all(axis=-1)
    odds = logit(np.clip(shares.T * is_searched, LEAST_SHARE, 1 - LEAST_SHARE))
    return np.stack(np.broadcast_arrays(1.0, odds, poses.score[0]), axis=-1)
