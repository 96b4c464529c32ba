"""Runs inside a peer's environment: `python peer_runner.py PEER IN.npz OUT.npz SETTINGS_AS_JSON`."""

import json
import sys
import time

import numpy as np


def anipose(points, confidence, n_back, threshold):
    """(T, K, 2) through Anipose's Viterbi filter."""
    from anipose.filter_pose import viterbi_path

    started = time.perf_counter()
    paths = [viterbi_path(points[:, [k]], confidence[:, [k]], n_back, threshold)[0] for k in range(points.shape[1])]
    smoothed = np.stack(paths, axis=1)
    return {"points": np.where(smoothed == -1, np.nan, smoothed), "seconds": time.perf_counter() - started}


def eks(points, confidence, smooth_param):
    """(T, K, 2) without gaps through the Ensemble Kalman Smoother, as an ensemble of one."""
    from eks.marker_array import MarkerArray
    from eks.singlecam_smoother import ensemble_kalman_smoother_singlecam

    names = [str(k) for k in range(points.shape[1])]
    markers = MarkerArray(np.dstack([points, confidence])[None, None], data_fields=["x", "y", "likelihood"])
    table = ensemble_kalman_smoother_singlecam(markers, names, smooth_param)[0]
    return {"points": np.stack([table.xs(axis, axis=1, level=-1).to_numpy() for axis in "xy"], axis=-1)}


def norfair(frame, points, confidence, distance, threshold, delay, patience):
    """(N, K, 2) detections through norfair. A track's pose is its detection where it has one."""
    from norfair import Detection, Tracker

    middles = np.nanmean(points, axis=1, keepdims=True)
    whole = np.where(np.isnan(points), middles, points)
    tracker = Tracker(distance, threshold, hit_counter_max=patience, initialization_delay=delay)
    rows, started = [], time.perf_counter()
    for t in range(frame.max() + 1):
        found = [Detection(whole[row], confidence[row], data=row) for row in range(*np.searchsorted(frame, [t, t + 1]))]
        for each in tracker.update(found):
            fresh = frame[each.last_detection.data] == t
            rows.append((t, each.id, points[each.last_detection.data] if fresh else each.estimate.copy(), fresh))
    seconds = time.perf_counter() - started
    return dict(zip(("frame", "identity", "points", "fresh"), zip(*rows, strict=True), strict=True), seconds=seconds)


if __name__ == "__main__":
    peer, source, target, settings = sys.argv[1:]
    np.savez(target, **globals()[peer](**np.load(source), **json.loads(settings)))
