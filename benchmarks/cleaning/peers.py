"""Other tools as methods. Each yields (setting, a result for each clip), over a small grid of its settings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from benchmarks.tracking.peers import run_peer
from pose_pipeline.algorithms.numerics.series import interpolated
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from testbed.cleaning.clip import Clip, Tracks

Trials = Iterator[tuple[str, list[Tracks]]]
SURE = 0.5
"""One setting of the median filter first drops the points below this confidence, as many labs do."""


def median(clips: Sequence[Clip]) -> Trials:
    for least, window in product((0.0, SURE), (3, 5, 15, 31)):
        results = []
        for clip in clips:
            points, confidence = _series(clip)
            whole = interpolated(points, np.isfinite(points[..., 0]) & (confidence >= least))
            results.append(_tracks(clip, median_filter(whole, (window, 1, 1), mode="nearest")))
        yield f"{window}{', sure points' if least else ''}", results
    yield "5, gaps skipped", [_tracks(clip, _median_of_known(_series(clip)[0], 5)) for clip in clips]


def _median_of_known(points: Floats, window: int) -> Floats:
    """Take the median of the points that each window has, so that long gaps stay empty."""
    padded = np.pad(points, ((window // 2, window // 2), (0, 0), (0, 0)), constant_values=np.nan)
    return np.ma.median(np.ma.masked_invalid(sliding_window_view(padded, window, axis=0)), axis=-1).filled(np.nan)


def anipose(clips: Sequence[Clip]) -> Trials:
    for n_back, threshold in ((5, 25), (15, 10)):
        yield f"{n_back} back, {threshold} px", _filtered("anipose", clips, n_back=n_back, threshold=threshold)


def eks(clips: Sequence[Clip]) -> Trials:
    for smooth_param in (None, 0.1, 10.0):
        yield f"s = {smooth_param or 'fitted'}", _filtered("eks", clips, smooth_param=smooth_param)


def norfair(clips: Sequence[Clip], distance: str, thresholds: Sequence[float]) -> Trials:
    """The detections, without identities, are linked by norfair. Its estimates fill the frames that lack one."""
    for threshold, (delay, patience) in product(thresholds, ((0, 15), (3, 15), (5, 80), (0, 80))):
        settings = {"distance": distance, "threshold": threshold, "delay": delay, "patience": patience}
        detected, estimated = [], []
        for clip in clips:
            arrays = {name: getattr(clip.candidates, name) for name in ("frame", "points", "confidence")}
            found = run_peer("norfair", arrays, **settings)
            for results, rows in ((detected, found["fresh"]), (estimated, slice(None))):
                poses = Candidates.of(
                    found["points"][rows], frame=found["frame"][rows], identity=found["identity"][rows]
                )
                results.append(Tracks.of(poses, clip.frame_count))
        yield f"{threshold}, delay {delay}, patience {patience}", detected
        yield f"{threshold}, delay {delay}, patience {patience}, estimates", estimated


def _series(clip: Clip) -> tuple[Floats, Floats]:
    """Return the (frames, series, 2) points and the confidences of each keypoint of each subject that is ever seen."""
    assert clip.given.confidence is not None
    seen = np.isfinite(clip.given.points[..., 0]).any(axis=0)
    return clip.given.points[:, seen], clip.given.confidence[:, seen]


def _tracks(clip: Clip, series: Floats) -> Tracks:
    points = np.full_like(clip.given.points, np.nan)
    points[:, np.isfinite(clip.given.points[..., 0]).any(axis=0)] = series[: clip.frame_count]
    return Tracks(points)


def _filtered(peer: str, clips: Sequence[Clip], **settings: float | None) -> list[Tracks]:
    """Run a filter that treats each keypoint alone. It is slow to start, so clips of like length share one call."""
    batches: dict[int, list[Clip]] = defaultdict(list)
    for clip in clips:
        batches[(max(clip.frame_count, 64) - 1).bit_length() // 2].append(clip)
    results = {}
    for batch in batches.values():
        length = max(clip.frame_count for clip in batch)
        points, confidence = zip(*(_padded(peer, clip, length) for clip in batch), strict=True)
        arrays = {"points": np.hstack(points).astype(float), "confidence": np.hstack(confidence).astype(float)}
        edges = np.cumsum([each.shape[1] for each in points])[:-1]
        parts = np.split(run_peer(peer, arrays, **settings)["points"], edges, axis=1)
        results |= {clip: _tracks(clip, part) for clip, part in zip(batch, parts, strict=True)}
    return [results[clip] for clip in clips]


def _padded(peer: str, clip: Clip, length: int) -> tuple[Floats, Floats]:
    """Lengthen a clip by playing it backwards, which keeps its statistics. EKS also needs its gaps filled."""
    points, confidence = _series(clip)
    if peer == "eks":
        points, confidence = interpolated(points, np.isfinite(points[..., 0])), np.maximum(confidence, 0.01)
    frames = np.pad(np.arange(clip.frame_count), (0, length - clip.frame_count), mode="symmetric")
    return points[frames], confidence[frames]
