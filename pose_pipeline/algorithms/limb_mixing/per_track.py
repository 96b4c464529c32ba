"""Limb mixing over a clip: each track's candidates are gathered, joined by proposals, and chosen among."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.body.ellipses import is_ellipse
from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Limbs, Rows, RowSource
from pose_pipeline.algorithms.limb_mixing.consensus import consensus
from pose_pipeline.algorithms.limb_mixing.sequences import MixedLimbs, mix_limbs, single_image_pose, whole_pose_viterbi
from pose_pipeline.algorithms.numerics.geometry import centres, least_of_each, lengths, pairs_by_frame, pose_distances
from pose_pipeline.algorithms.numerics.series import bridged, interpolated
from pose_pipeline.algorithms.options import N_BEST_WEIGHTS, ONE_BEST_WEIGHTS, TrackingOptions
from pose_pipeline.algorithms.proposals import DISCOUNT, propose
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

MARGIN_FRAMES = 48
ASSIGN_DISTANCE = 0.5  # A candidate belongs to the nearest track within this many subject sizes.
LIMB_SCALE = 0.15  # Limb mixing measures lengths in this share of the subject's size.
N_BEST_AGREEMENT, ENSEMBLE_AGREEMENT = 0.06, 0.2
"""A detection agrees with a chosen point if it is at most this share of the size farther than the nearest one."""


def choose_limbs(
    clip: ClipInputs, trajectories: RowSource[Rows], scales: Scales, options: TrackingOptions
) -> Iterator[Limbs]:
    """Yield the chosen limbs of every track, a window at a time."""

    def choose(start: int, stop: int) -> Limbs:
        wide = clip.widened(start, stop, MARGIN_FRAMES + clip.frames_in(options.max_gap_s))
        centroids = trajectories(*wide)
        if not len(centroids):
            return Limbs.empty(len(clip.skeleton))
        candidates, number = clip.candidates(*wide)
        # The file's identities are no longer needed, so that column now carries each candidate's number.
        candidates = scales.split_wide(replace(candidates, identity=number.astype(np.int32)))
        track = _owners(candidates, _across_gaps(centroids, clip.time_s, options.max_gap_s), scales)
        chooser = _Chooser(clip.flow.window(*wide), clip.skeleton, scales, options)
        tracks = (centroids[rows] for rows in centroids.by_track())
        limbs = [chooser.limbs(candidates[track == own.track[0]], own) for own in tracks]
        return Limbs.concatenate(limbs).between(start, stop)

    return clip.each_window(choose)


def _across_gaps(centroids: Rows, time_s: Floats, max_gap_s: float) -> Rows:
    """Interpolate the tracks over short gaps, so that candidates too faint to be instances still find a track."""
    parts = []
    for rows in centroids.by_track():
        frame, points, confidence = centroids.span(rows, centroids.points, centroids.confidence)
        seen = np.isin(frame, centroids.frame[rows])[:, None]
        points = np.where(seen[..., None], points, interpolated(points, np.isfinite(points[..., 0])))
        track = np.full(len(frame), centroids.track[rows[0]])
        parts.append(Rows(frame, track, points, confidence)[bridged(seen, time_s[frame], max_gap_s)[:, 0]])
    return Rows.concatenate(parts)


def _owners(candidates: Candidates, tracks: Rows, scales: Scales) -> Ints:
    """Each candidate's nearest track within reach, or -1."""
    believed = scales.believed(candidates).points
    points = np.where(np.isfinite(believed).any(axis=(1, 2), keepdims=True), believed, candidates.points)
    candidate, row = pairs_by_frame(candidates.frame, tracks.frame)
    size = scales.sizes(tracks.points)[row]
    near = lengths(centres(points)[candidate] - centres(tracks.points)[row]) < 2 * size
    candidate, row = candidate[near], row[near]
    distance = pose_distances(points[candidate], tracks.points[row], size[near])
    nearest = least_of_each(candidate, distance)
    nearest = nearest[distance[nearest] < ASSIGN_DISTANCE]
    owner = np.full(len(candidates), -1)
    owner[candidate[nearest]] = tracks.track[row[nearest]]
    return owner


@dataclass(frozen=True)
class _Chooser:
    flow: FlowFields
    skeleton: Skeleton
    scales: Scales
    options: TrackingOptions

    def limbs(self, members: Candidates, centroids: Rows) -> Limbs:
        method = "centroid" if is_ellipse(self.skeleton) else self.options.limbs
        size_px = float(np.median(self.scales.sizes(centroids.points)))
        best = np.zeros(centroids.frame[-1] + 1 - centroids.frame[0])
        np.maximum.at(best, members.frame - centroids.frame[0], members.score)
        score = best[centroids.frame - centroids.frame[0]] * (1 if self.scales.n_best else DISCOUNT)
        points, frame, confidence = centroids.points, centroids.frame, centroids.confidence
        centred = Candidates.of(points, frame=frame, confidence=confidence, score=score, source=Source.CENTROID)
        if self.scales.n_best and method == "mixing" and len(members):
            centred = consensus(members, self.flow, size_px)
        offered = centred if method == "centroid" else members
        if method == "mixing":
            # Mixing would swap a lone pose's joints one by one, so its sides are left for `relabelled` to decide.
            proposed = propose(members, self.flow, self.skeleton, mirror=self.scales.n_best)
            offered = Candidates.concatenate([proposed, centred])
        mixed = self._choose(offered, method, self.options.limb_scale_px or LIMB_SCALE * size_px)
        row, keypoint = mixed.choice, np.arange(len(self.skeleton))
        parent = np.where(np.array(self.skeleton.parents) < 0, keypoint, self.skeleton.parents)
        source, confidence = offered.source[row], offered.confidence[row, keypoint] * (row >= 0)
        swapped = (source == Source.MIRRORED) & (keypoint != self.skeleton.mirrored)
        swapped &= swapped[:, self.skeleton.mirrored]
        seen = mixed.points
        if method == "mixing":
            agreement = N_BEST_AGREEMENT if self.scales.n_best else ENSEMBLE_AGREEMENT
            seen, confidence = _detected_near(mixed, swapped, members, self.skeleton, agreement * size_px)
        pinned = offered.pinned[row, keypoint] & (row >= 0)
        return Limbs(
            mixed.frame, np.full(len(row), centroids.track[0]), mixed.points, confidence, offered.points[row, parent],
            source, offered.identity[row], mixed.cost, np.where(pinned[..., None], mixed.points, seen), swapped, pinned,
        )  # fmt: skip

    def _choose(self, offered: Candidates, method: str, scale_px: float) -> MixedLimbs:
        usual = N_BEST_WEIGHTS if self.scales.n_best else ONE_BEST_WEIGHTS
        weights = replace(usual, **self.options.mixing)  # type: ignore[arg-type]
        if method == "mixing":
            return mix_limbs(offered, self.skeleton, scale_px, self.flow, weights)
        if method == "whole_pose":
            return whole_pose_viterbi(offered, scale_px, self.flow, weights)
        return single_image_pose(offered)


def _detected_near(
    mixed: MixedLimbs, swapped: Bools, members: Candidates, skeleton: Skeleton, radius_px: float
) -> tuple[Floats, Floats]:
    """(T, K, 2) the weighted mean of the detector's own points that agree best with each choice, and their confidence.

    Proposals and centroids lean on other frames. They pick among detections, but smoothing must not take them as data.
    """
    seen, belief = np.full_like(mixed.points, np.nan), np.zeros(mixed.cost.shape, np.float32)
    if not len(members):
        return seen, belief
    t, first = np.searchsorted(mixed.frame, members.frame), np.flatnonzero(members.rank == 0)
    own = np.arange(len(members))[:, None], np.where(swapped[t], skeleton.mirrored, np.arange(len(skeleton)))
    points, confidence = members.points[own], members.confidence[own]
    distance = lengths(points - mixed.points[t])
    nearest = np.fmin.reduceat(distance, first)[np.cumsum(members.rank == 0) - 1]
    agrees = distance <= nearest + radius_px
    weight = agrees * (confidence * members.score[:, None].astype(float) + 1e-30)
    with np.errstate(invalid="ignore"):
        share = np.add.reduceat(weight[..., None] * np.nan_to_num(points), first)
        seen[t[first]] = share / np.add.reduceat(weight, first)[..., None]
    belief[t[first]] = np.maximum.reduceat(confidence * agrees, first)
    return seen, belief
