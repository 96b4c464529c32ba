"""The Pose-NMS paper's four ways from candidates to detections, and how it scores them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.papers.plots import Panel
from benchmarks.papers.recording import Recording, best, pooled
from pose_pipeline.algorithms.accuracy.detection import DetectionScores, detection_scores
from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, on_labelled_frames
from pose_pipeline.algorithms.body.ellipses import is_ellipse
from pose_pipeline.algorithms.box_nms import box_nms
from pose_pipeline.algorithms.numerics.geometry import extents
from pose_pipeline.algorithms.pose_nms import pose_nms
from pose_pipeline.algorithms.pose_nms.instances import NMS_OVERLAP
from pose_pipeline.algorithms.pose_nms.pose_space import ellipse_space
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.detectors.hog.detector import CANDIDATES

Method = Callable[[Recording], Candidates]


def nms(recording: Recording) -> Candidates:
    return box_nms(best(recording.sip, CANDIDATES), NMS_OVERLAP)


def merged(
    recording: Recording, smoothing: float = 1.0, window: int | None = None, overlap: float | None = None
) -> Candidates:
    """Pose-NMS, after box NMS at `overlap` if that is given. A pose is ranked by its track's mean score.

    One body read at two sizes gives two tracks, so the weaker of two results that overlap is dropped.
    """
    candidates = best(recording.sip, CANDIDATES)
    candidates = candidates if overlap is None else box_nms(candidates, overlap)
    size = extents(candidates.points)
    space = ellipse_space(float(np.median(size))) if is_ellipse(recording.skeleton) else None
    found = pose_nms(
        candidates, recording.radius * size, smoothing=smoothing, window=window, flow=recording.flow, space=space
    )
    mean_score = np.bincount(found.track, found.score)[found.track] / np.bincount(found.track)[found.track]
    return box_nms(found.as_candidates(mean_score), NMS_OVERLAP)


def final_poses(recording: Recording) -> Candidates:
    return track_poses(best(recording.sip, CANDIDATES), recording.skeleton, recording.flow).poses.as_candidates()


STILL_METHODS: dict[str, Method] = {"NMS": nms, "Pose-NMS (T=1)": partial(merged, window=1)}
VIDEO_METHODS: dict[str, Method] = {
    "NMS": nms,
    "TrackByDetect": partial(merged, overlap=NMS_OVERLAP),
    "Pose-NMS (T=1)": partial(merged, window=1),
    "Pose-NMS": merged,
    "final poses": final_poses,
}


@dataclass(frozen=True)
class Judged:
    detection: DetectionScores
    points: Floats
    truth: Floats
    """Pose quality is judged on the subjects that every method of the comparison detects."""

    @property
    def columns(self) -> list[float]:
        curve = self.detection.curve
        return [percent(each) for each in (curve.f1.max(initial=0), curve.average_precision, self.detection.recall)]


DETECTION_HEADER = ("best F1", "average precision", "recall")


def judge(methods: Mapping[str, Method], recordings: Sequence[Recording]) -> dict[str, Judged]:
    truth = pooled([recording.truth for recording in recordings])
    found = {name: on_labelled_frames(pooled(list(map(method, recordings))), truth) for name, method in methods.items()}
    scores = {name: detection_scores(poses, truth) for name, poses in found.items()}
    common = np.all([each.partner != UNMATCHED for each in scores.values()], axis=0)
    return {
        name: Judged(each, found[name].points[each.partner[common]], truth.points[common])
        for name, each in scores.items()
    }


def curves(title: str, judged: Mapping[str, Judged]) -> Panel:
    lines = {name: (each.detection.curve.recall, each.detection.curve.precision) for name, each in judged.items()}
    return Panel(title, "recall", "precision", lines)


def percent(share: float) -> float:
    return round(100 * float(share), 1)
