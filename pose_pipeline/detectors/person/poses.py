"""Turning several close-ups of one person into candidates for Pose-NMS and limb mixing."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.detectors.crops.views import Complexes, as_pairs
from pose_pipeline.detectors.person.anatomy import JOINTS
from pose_pipeline.detectors.person.sighting import SURE, Sighting

VOTE_SIGMA = 0.15
"""A heatmap's peak supports the places around it by a Gaussian, whose width is this share of the body's radius."""
ODDS_PER_SUPPORT, ODDS_WITHOUT_SUPPORT = 7.3, -2.3
"""The log odds that a point is within a tenth of the body of the truth, as fitted on J-HMDB's training clips."""
VIEW_SCORE, RIVAL_SCORE = 0.9, 0.45
"""The scores of one close-up's pose and of its second peaks, relative to the pose that all vote for."""


def candidates_of(sightings: Sequence[Sighting]) -> Candidates:
    """Return the pose that the close-ups vote for, each close-up's own pose, and its pose with second peaks.

    The vote, the plain close-ups and the mirrored ones are numbered as three networks of an ensemble. Tracking then
    averages them where they agree, and does not take one person behind another for a part model's duplicate.
    """
    best = max(sightings, key=lambda seen: seen.quality)
    sightings = [seen.with_sides_of(best) for seen in sightings]
    quality = np.array([seen.quality for seen in sightings]) + 1e-9
    weight, standing = quality / quality.sum(), np.sqrt(quality / quality.max())
    peaks, heights = np.array([seen.points for seen in sightings]), np.array([seen.heights for seen in sightings])
    rivals = np.array([seen.rivals for seen in sightings])
    sigma_px = VOTE_SIGMA * max(abs(best.circle.up), 1.0)

    def votes_for(poses: Complexes) -> Floats:
        """(poses, close-ups, K) how much each close-up's peak supports each point."""
        return np.exp(-0.5 * (abs(poses[:, None] - peaks) / sigma_px) ** 2) * heights * weight[:, None]

    votes = votes_for(peaks) ** 2 + 1e-30
    pull = np.take_along_axis(votes, votes.sum(axis=1, keepdims=True).argmax(axis=0, keepdims=True), axis=0)[0]
    has_rival = (rivals != peaks)[:, JOINTS].any(axis=1)
    poses = np.vstack([(pull * peaks).sum(axis=0) / pull.sum(axis=0), peaks, rivals[has_rival]])
    in_view = weight @ [seen.in_view for seen in sightings]
    network = 1 + np.array([seen.mirrored for seen in sightings])
    return Candidates.of(
        as_pairs(np.where(in_view > 0.5, poses, np.nan)),
        confidence=in_view * expit(ODDS_PER_SUPPORT * votes_for(poses).sum(axis=1) + ODDS_WITHOUT_SUPPORT),
        score=np.sqrt(min(quality.max() / SURE, 1))
        * np.r_[1, VIEW_SCORE * standing, RIVAL_SCORE * standing[has_rival]],
        network=np.r_[0, network, network[has_rival]],
    )
