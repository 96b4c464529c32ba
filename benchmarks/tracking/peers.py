"""Other tools on the same detections, each in its own environment and over a small grid of its settings."""

import hashlib
import json
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from benchmarks.common import peer_python
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.numerics.series import interpolated
from pose_pipeline.core.candidates import Candidates
from testbed.paths import OUT

INSTALLS = {
    "norfair": [["norfair==2.3.0"]],
    "anipose": [["aniposelib"], ["--no-deps", "anipose==1.1.24"]],
    "eks": [["ensemble-kalman-smoother==4.6.2"]],
}


def run_peer(peer, arrays, again=False, **settings):
    """The peer's arrays. They are kept, and used again for the same input unless `again`."""
    runner = Path(__file__).with_name("peer_runner.py")
    inputs = [runner.read_bytes(), json.dumps(settings).encode(), *(each.tobytes() for each in arrays.values())]
    result = OUT / "tracks" / f"{peer}-{hashlib.sha256(b''.join(inputs)).hexdigest()[:16]}.npz"
    if again or not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        np.savez(source := result.with_name("input.npz"), **arrays)
        line = [peer_python(peer, *INSTALLS[peer]), "-P", runner, peer, source, result, json.dumps(settings)]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    return dict(np.load(result))


def filters(points, confidence):
    """(tool, poses) for each setting, from (T, subjects, K, 2) points."""
    flat, belief = points.reshape(len(points), -1, 2), np.nan_to_num(confidence).reshape(len(points), -1)
    whole = interpolated(flat, np.isfinite(flat[..., 0]))
    for window in (5, 15, 31):
        yield "median filter", from_dense(median_filter(whole, (window, 1, 1), mode="nearest").reshape(points.shape))
    for n_back, threshold in ((5, 25), (15, 10)):
        result = run_peer("anipose", {"points": flat, "confidence": belief}, n_back=n_back, threshold=threshold)
        yield "Anipose", from_dense(result["points"].reshape(points.shape))
    for smooth_param in (None, 0.1):
        result = run_peer("eks", {"points": whole, "confidence": np.maximum(belief, 0.01)}, smooth_param=smooth_param)
        yield "Ensemble Kalman Smoother", from_dense(result["points"].reshape(points.shape))


def trackers(detections, distance, thresholds):
    """norfair's poses for each setting, with and without its estimates for frames that have no detection."""
    arrays = {"frame": detections.frame, "points": detections.points, "confidence": detections.confidence}
    for threshold, (delay, patience) in product(thresholds, ((0, 15), (3, 15), (5, 80))):
        result = run_peer("norfair", arrays, distance=distance, threshold=threshold, delay=delay, patience=patience)
        for rows in (result["fresh"], slice(None)):
            yield Candidates.of(result["points"][rows], frame=result["frame"][rows], identity=result["identity"][rows])
