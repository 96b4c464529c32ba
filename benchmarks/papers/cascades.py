"""Pose-NMS on the results of cascaded pose regression (the Pose-NMS paper's Figure 5)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.merging import DETECTION_HEADER, STILL_METHODS, VIDEO_METHODS, Method, curves, judge, percent
from benchmarks.papers.plots import Panel, plot
from benchmarks.papers.recording import Recording
from benchmarks.papers.regressed import faces, flies, mice
from pose_pipeline.algorithms.accuracy import keypoints
from pose_pipeline.algorithms.body.ellipses import ellipses_of
from pose_pipeline.core.arrays import Floats


def main(split: str) -> None:
    _compare(faces(split), STILL_METHODS, "inter-ocular error, %", _face_error, [100 * keypoints.INTER_OCULAR_FAILURE])
    failures = [1, 2.5, keypoints.ELLIPSE_FAILURE]
    if split == "test":  # Every still is tested, so none is tuned on.
        _compare(mice(), STILL_METHODS, "ellipse error", _ellipse_error, failures)
    _compare(flies(split), VIDEO_METHODS, "ellipse error", _ellipse_error, failures)


def _face_error(points: Floats, truth: Floats) -> Floats:
    return 100 * keypoints.inter_ocular_error(points, truth)


def _ellipse_error(points: Floats, truth: Floats) -> Floats:
    return keypoints.ellipse_error(ellipses_of(points), ellipses_of(truth))


def _compare(
    recording: Recording,
    methods: Mapping[str, Method],
    measure: str,
    error: Callable[[Floats, Floats], Floats],
    failures: Sequence[float],
) -> None:
    judged = judge(methods, [recording])
    errors = {name: error(each.points, each.truth) for name, each in judged.items()}
    baseline = errors["NMS"]
    rows = [
        [
            name,
            *judged[name].columns,
            float(own.mean()),
            float(np.median(own)),
            percent(1 - own.mean() / baseline.mean()),
        ]
        + [percent(keypoints.failure_rate(own, failure)) for failure in failures]
        for name, own in errors.items()
    ]
    header = ["method", *DETECTION_HEADER, measure, "median", "% below NMS", *(f"% over {each:g}" for each in failures)]
    print_table(f"{recording.name} ({len(baseline)} of {len(recording.truth)} detected by all)", header, rows)
    limits = np.linspace(0, 3 * np.median(baseline), 100)
    shares = {name: (limits, (own[:, None] <= limits).mean(axis=0)) for name, own in errors.items()}
    plot(recording.name, curves(recording.name, judged), Panel(recording.name, measure, "share within", shares))
