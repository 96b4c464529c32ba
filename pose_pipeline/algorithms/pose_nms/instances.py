"""Finding each frame's instances: candidates are merged by Pose-NMS or a baseline, and duplicates are dropped."""

from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.body.ellipses import is_ellipse
from pose_pipeline.algorithms.box_nms import LEAST_ASPECT, box_nms
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.numerics.geometry import boxes, has_points, lengths, pairs_by_frame, pose_distances
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.pose_nms.pose_space import ellipse_space
from pose_pipeline.algorithms.pose_nms.solver import pose_nms
from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

ONE_BEST_RADIUS = 0.12
N_BEST_RADIUS = 0.25
"""Pose-NMS's radius, as a share of the subject's size."""
NMS_OVERLAP = 0.3
MIN_SCORE = 0.08
"""A candidate must have this share of `Scales.sure_score` to start a track."""


def find_instances(
    candidates: Candidates, flow: FlowFields, skeleton: Skeleton, scales: Scales, options: TrackingOptions
) -> Trajectories:
    """Return a row for each subject in each frame. Its track numbers are not yet lasting identities."""
    candidates = scales.believed(scales.split_wide(candidates))
    candidates = candidates[has_points(candidates.points)]
    placed = np.any(candidates.pinned, axis=1) * np.float32(scales.sure_score)
    candidates = replace(candidates, score=np.maximum(candidates.score, placed))
    min_score = MIN_SCORE * scales.sure_score
    if options.merging != "pose_nms" or options.nms_overlap is not None:
        candidates = box_nms(candidates, NMS_OVERLAP if options.nms_overlap is None else options.nms_overlap)
    if options.merging == "box_nms":
        return Trajectories.of(candidates[candidates.score >= min_score])
    found = pose_nms(
        candidates,
        options.radius_px or _radii_px(candidates, scales),
        smoothing=options.time_weight,
        window=options.window,
        flow=flow,
        space=ellipse_space(scales.size_px) if is_ellipse(skeleton) else None,
        least_score=min_score,
        restarts=options.restarts,
    )
    found = replace(found, points=np.where(found.confidence[..., None] > 0, found.points, np.float32(np.nan)))
    if scales.networks > 1:  # A pose that few of the networks found scores less.
        votes = np.minimum(found.score, found.support / scales.networks)
        found = replace(found, score=np.where(found.pinned, found.score, votes))
    found = found[(found.score >= min_score) & has_points(found.points)]
    return found[found.pinned | ~_duplicates(found, scales)]


def _radii_px(candidates: Candidates, scales: Scales) -> Floats:
    """Return each candidate's radius. It is wide in an ensemble, so that members that stray still merge.

    A member that gives two poses close together may see two subjects there, which a wide radius would merge too.
    """
    sizes = scales.sizes(candidates.points)
    radii = sizes * (N_BEST_RADIUS if scales.n_best or scales.networks > 1 else ONE_BEST_RADIUS)
    if scales.networks > 1:
        one, other = pairs_by_frame(candidates.frame, candidates.frame)
        own = (one != other) & (candidates.network[one] == candidates.network[other])
        one, other = one[own], other[own]
        crowded = one[pose_distances(candidates.points[one], candidates.points[other], sizes[one]) < 2 * N_BEST_RADIUS]
        radii[crowded] = sizes[crowded] * ONE_BEST_RADIUS
    return radii


def _duplicates(found: Trajectories, scales: Scales) -> Bools:
    """Flag the rows that duplicate a better one, because most of their keypoints lie on its keypoints.

    An n-best detector also finds one body at several sizes, so there it is enough to lie inside the better one's box.
    """
    weaker, better = pairs_by_frame(found.frame, found.frame)
    rank = np.argsort(np.lexsort((-found.support, -found.score, ~found.pinned)))
    weaker, better = weaker[rank[weaker] > rank[better]], better[rank[weaker] > rank[better]]
    box = boxes(found.points, LEAST_ASPECT) + np.array([[-1], [1]]) * 0.02 * scales.size_px
    shared = np.minimum(box[weaker, 1], box[better, 1]) - np.maximum(box[weaker, 0], box[better, 0])
    area = (box[:, 1] - box[:, 0]).prod(axis=1)
    covered = np.maximum(shared, 0).prod(axis=1) / np.minimum(area[weaker], area[better])
    weaker, better, covered = weaker[covered > 0], better[covered > 0], covered[covered > 0]
    apart = lengths(found.points[weaker] - found.points[better]) / scales.sizes(found.points)[better, None]
    same = 2 * (apart < 0.08).sum(axis=1) > np.isfinite(found.points[weaker, :, 0]).sum(axis=1)
    return np.isin(np.arange(len(found)), weaker[same | (scales.n_best & (covered > 0.5))])
