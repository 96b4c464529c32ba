"""Smoothing over a clip: every track is smoothed, and filled points that lie on another subject are dropped."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Detected, Origin, Poses, RowSource
from pose_pipeline.algorithms.numerics.geometry import extents, has_points, known_quantile, lengths, pairs_by_frame
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.smoothing.smoother import Smoothed, smooth
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields

MARGIN_FRAMES = 128
"""Each window is solved with so many frames on either side, which shows where a wrong run begins and ends."""
DARTING, SURE = 0.05, 0.6
"""A step that differs from the last by the first share of the size is a dart, if confidence is above the second."""
LEAST_BODY_SHARE = 0.02
"""A body is taken to be at least this share of the span of its fixed keypoints, since it may be a single point."""


def final_poses(
    clip: ClipInputs, detected: RowSource[Detected], scales: Scales, options: TrackingOptions
) -> Iterator[Poses]:
    """Yield the repaired, smoothed and filled poses of every track, a window at a time."""

    def finish(start: int, stop: int) -> Poses:
        wide = clip.widened(start, stop, MARGIN_FRAMES + clip.frames_in(options.max_gap_s))
        seen = detected(*wide)
        if not len(seen := seen[has_points(seen.points)]):
            return Poses.empty(len(clip.skeleton))
        flow = clip.flow.window(*wide)
        tracks = [_finish(seen, rows, flow, clip, scales, options) for rows in seen.by_track()]
        return _off_other_bodies(Poses.concatenate(tracks).between(start, stop), scales.size_px)

    return clip.each_window(finish)


def _finish(
    seen: Detected, rows: Ints, flow: FlowFields, clip: ClipInputs, scales: Scales, options: TrackingOptions
) -> Poses:
    columns = seen.points, seen.confidence, seen.pinned, seen.swapped
    frame, points, confidence, pinned, swapped = seen.span(rows, *columns)
    if scales.centroid is not None:
        pinned = pinned | _darting(points[:, scales.centroid], confidence, scales.size_px)[:, None]

    def smooth_only(own: Bools, size_px: float, undo_swaps: bool) -> Smoothed:
        return smooth(
            np.where(own[:, None], points, np.float32(np.nan)),
            clip.time_s[frame],
            clip.skeleton,
            size_px,
            flow,
            start=int(frame[0]),
            confidence=confidence,
            pinned=pinned & own,
            swapped=swapped,
            least_confidence=scales.least_confidence,
            max_gap_s=options.max_gap_s,
            strength=options.smoothing,
            undo_swaps=undo_swaps,
            drop_jumps=options.repair,
        )

    fixed, sizes_px = np.isin(np.arange(len(clip.skeleton)), scales.fixed), scales.sizes(seen.points[rows])
    if fixed.any():  # With the arena's corners in it, a body would seem so large that its movements passed for noise.
        sizes_px = np.fmax(extents(seen.points[rows][:, ~fixed]), LEAST_BODY_SHARE * scales.size_px)
    smoothed = smooth_only(~fixed, size_px := float(np.median(sizes_px)), options.repair)
    if fixed.any():
        for whole, part in zip(vars(smoothed).values(), vars(smooth_only(fixed, size_px, False)).values(), strict=True):
            whole[:, fixed] = part[:, fixed]
    track = np.full(len(frame), seen.track[rows[0]])
    poses = Poses(frame, track, smoothed.points, smoothed.confidence, smoothed.origin, smoothed.doubt)
    return poses[has_points(poses.points)]


def _darting(centre: Floats, confidence: Floats, size_px: float) -> Bools:
    """The sure poses that a body reaches or leaves too suddenly for their neighbours in time to say where they are."""
    swerve = np.pad(lengths(np.diff(centre, 2, axis=0)), 1)
    return (swerve > DARTING * size_px) & (confidence.min(axis=1) > SURE)


def _off_other_bodies(poses: Poses, size_px: float) -> Poses:
    """Drop the filled points that lie on another subject, where a missing point does less harm."""
    guessed = (poses.origin == Origin.FILLED) & np.isfinite(poses.points[..., 0])
    doubted, middle = np.flatnonzero(guessed.any(axis=1)), known_quantile(poses.points, 0.5, axis=1)
    own, other = pairs_by_frame(poses.frame[doubted], poses.frame)
    own = doubted[own]
    to_own, to_other = (lengths(poses.points[own] - middle[rows, None]) for rows in (own, other))
    pair, keypoint = np.nonzero(guessed[own] & (to_other < np.minimum(0.3 * size_px, 0.7 * to_own)))
    gaps = lengths(poses.points[other[pair]] - poses.points[own[pair], keypoint, None])
    on_body = (gaps < 0.2 * size_px).any(axis=1)
    points, confidence = poses.points.copy(), poses.confidence.copy()
    dropped = own[pair[on_body]], keypoint[on_body]
    points[dropped], confidence[dropped] = np.nan, 0
    return replace(poses, points=points, confidence=confidence)[has_points(points)]
