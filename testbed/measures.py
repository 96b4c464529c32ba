"""The figures of the tracking benchmark that the accuracy measures do not give directly."""

import numpy as np

from pose_pipeline.algorithms.accuracy.detection import match_nearest
from pose_pipeline.algorithms.accuracy.pairs import distances, from_dense, take
from pose_pipeline.algorithms.accuracy.tracks import match_tracks, track_errors


def moves(poses, truth):
    """How far each point of the truth was moved; infinite if it was dropped."""
    moved = distances(track_errors(poses, truth).matched, truth.points)
    return np.nan_to_num(moved[np.isfinite(truth.points[..., 0])], nan=np.inf, posinf=np.inf)


def faults_undone(poses, clean, faulty, within_px):
    """How many points the faults put `within_px` or more away or removed, and how many of those are back."""
    truth = from_dense(clean)
    made_wrong = np.isfinite(truth.points[..., 0]) & ~(
        distances(faulty[truth.frame, truth.identity], truth.points) < within_px
    )
    back = distances(track_errors(poses, truth).matched, truth.points) < within_px
    return np.array([made_wrong.sum(), (made_wrong & back).sum()])


def frames_named_rightly(poses, truth):
    """The labelled frames in which every subject's own track, by one matching for the clip, is the nearest to it."""
    own = match_tracks(poses, truth)
    right = (own >= 0) & (own == match_nearest(poses, truth))
    return np.setdiff1d(truth.frame, truth.frame[~right])


def given_identities(detections, truth):
    """The detections' points and confidences for each label, matched frame by frame: a gift to the filters."""
    rows = match_nearest(detections, truth)
    return take(detections.points, rows), take(detections.confidence, rows)


def swing_kept(seen, true, period=5):
    """The amplitude of a (T,) swing relative to the truth's, and its lag in frames."""
    wave = np.exp(-2j * np.pi * np.arange(len(true)) / period)
    ratio = ((seen - seen.mean()) @ wave) / ((true - true.mean()) @ wave)
    return abs(ratio), -np.angle(ratio) * period / (2 * np.pi)


def peak_kept(seen, true):
    """The peak speed of a (T,) path relative to the truth's, and how many frames later the motion's centre comes."""
    speeds = np.abs(np.diff([seen, true]))
    fast = np.where(speeds > speeds[1].max() / 4, speeds, 0)
    when = fast @ np.arange(speeds.shape[1]) / fast.sum(axis=1)
    return speeds[0].max() / speeds[1].max(), when[0] - when[1]
