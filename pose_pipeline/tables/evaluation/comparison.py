"""A clip's labels and final poses as arrays over the same keypoints, a window at a time, for the scoring stages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pose_pipeline.algorithms.accuracy.detection import match_detections, match_nearest
from pose_pipeline.algorithms.accuracy.keypoints import either_way_round
from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED
from pose_pipeline.algorithms.body.ellipses import ellipses_of, is_ellipse, points_of
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.engine.stage import Work
from pose_pipeline.lake.table import named, numbered
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.settings.evaluation import EvaluationSettings
from pose_pipeline.tables.keypoint_rows import StoredPoses

INPUTS = ("frames", "detections", "poses", "labels")
_POINTS_PER_WINDOW = 2**15


@dataclass(frozen=True)
class Window:
    """The labels and predictions of the labelled frames in a range of consecutive frames."""

    settings: EvaluationSettings
    start: int
    truth: Candidates
    instance: Ints
    """Each label's number in the `labels` table."""
    predicted: Candidates
    track_names: Sequence[str]

    @cached_property
    def detected_by(self) -> Ints:
        return match_detections(self.predicted, self.truth, self.settings.overlap, self.settings.least_box_aspect)

    @cached_property
    def compared_with(self) -> Ints:
        """For each label, the pose that detects it, or else the nearest of those that detect nothing."""
        partner = self.detected_by.copy()
        missed, spare = partner == UNMATCHED, np.setdiff1d(np.arange(len(self.predicted)), partner)
        partner[missed] = np.append(spare, UNMATCHED)[match_nearest(self.predicted[spare], self.truth[missed])]
        return partner

    def tracks(self, rows: Ints) -> pa.Array:
        """The track of each of these predictions; NULL where there is none."""
        return named(np.append(self.predicted.identity, UNMATCHED)[rows], self.track_names)


class Comparison:
    """The frames that are both labelled and analysed, and the keypoints that both sides have."""

    def __init__(self, work: Work) -> None:
        self.settings = work.clip.settings.evaluation
        self._labels, self._poses = work.open("labels"), work.open("poses")
        self._start, self._stop = work.open("frames").facts["analysed"]
        self._skeleton = Skeleton.from_json(work.open("detections").facts["skeleton"])
        self._labelled = tuple(self._labels.facts["keypoints"])
        self._ellipse_ends = self.settings.ellipse if is_ellipse(self._skeleton) else None
        given = self._skeleton.keypoints if self._ellipse_ends else self._labelled
        self.keypoints = tuple(name for name in given if name in self._skeleton.keypoints)
        if not self.keypoints:
            hint = "; name four of the first in pose.yaml, as evaluation.ellipse" if is_ellipse(self._skeleton) else ""
            raise UserError(
                f"recordings/{work.clip.path}: its labels ({', '.join(given)}) and its poses "
                f"({', '.join(self._skeleton.keypoints)}) have no keypoint in common{hint}"
            )
        self._tracks = sorted(self._poses.facts["track_names"])
        subjects, most_instances, any_unnamed = set[str](), 0, False
        for start, stop in self._spans():
            rows = self._labels.between(start, stop)
            subjects.update(rows["track"].drop_null().unique().to_pylist())
            most_instances = max(most_instances, np.asarray(rows["instance"]).max(initial=0) + 1)
            unnamed = rows["keypoint"].filter(rows["track"].is_null())
            any_unnamed |= bool((numbered(unnamed, self._ellipse_ends or self.keypoints) >= 0).any())
        self._subjects = sorted(subjects)
        self._is_lone = most_instances == 1 and not subjects  # One subject needs no name.
        self.has_identities = self._is_lone or not any_unnamed

    def windows(self, frames_before: int = 0) -> Iterator[Window]:
        """Yield the windows that have a label. Each also holds `frames_before` frames before its `start`."""
        for start, stop in self._spans():
            first = max(start - frames_before, self._start)
            labels = StoredPoses(self._labels, first, stop, self._labelled, ["x", "y", "track"], by="instance")
            if len(labels.frame):
                truth, instance = self._truth(labels)
                predicted = self._predicted(first, stop, truth)
                yield Window(self.settings, start, truth, instance, predicted, self._tracks)

    def _spans(self) -> Iterator[tuple[int, int]]:
        points = max(self._labels.row_count, self._poses.row_count)
        length = max(_POINTS_PER_WINDOW * (self._stop - self._start) // points, 1)
        return ((start, min(start + length, self._stop)) for start in range(self._start, self._stop, length))

    def _truth(self, labels: StoredPoses) -> tuple[Candidates, Ints]:
        """The labelled poses that have a keypoint to compare, and the `instance` of each."""
        points = labels.points()
        if self._ellipse_ends:
            points = points_of(ellipses_of(points[:, columns_of("ellipse", self._ellipse_ends, self._labelled)]))
        else:
            points = points[:, [self._labelled.index(name) for name in self.keypoints]]
        kept = np.isfinite(points).any(axis=(1, 2))
        identity = 0 if self._is_lone else labels.each("track", self._subjects)[kept]
        return Candidates.of(points[kept], frame=labels.frame[kept], identity=identity, score=1), labels.track[kept]

    def _predicted(self, start: int, stop: int, truth: Candidates) -> Candidates:
        """The poses of the labelled frames. Those of equal score are in order of their track's name."""
        poses = StoredPoses(self._poses, start, stop, self._skeleton.keypoints, ["x", "y", "confidence"])
        identity = poses.each("track", self._tracks)
        order = np.lexsort((identity, poses.frame))
        rows = order[np.isin(poses.frame[order], truth.frame)]
        cells = rows[:, None], np.array([self._skeleton.keypoints.index(name) for name in self.keypoints])
        score = np.nan_to_num(poses.spread("confidence", 0.0)[cells]).clip(0, 1).mean(axis=1)
        predicted = Candidates.of(poses.points()[cells], frame=poses.frame[rows], score=score, identity=identity[rows])
        if self._skeleton.sides == "image":
            return _facing_labels(predicted, truth, self._skeleton, self.keypoints)
        return predicted


def compare(work: Work) -> Comparison | None:
    """Compare the clip's poses with its labels, or return None if no analysed frame is labelled."""
    start, stop = work.open("frames").facts["analysed"]
    frames = (np.asarray(batch["frame"]) for batch in work.open("labels").batches(["frame"]))
    return Comparison(work) if any(((frame >= start) & (frame < stop)).any() for frame in frames) else None


def settings_read(*names: str) -> Callable[[Clip], dict[str, Any]]:
    """The `settings` of a scoring stage: those that every comparison reads, and its own `names`."""
    read = {"overlap", "least_box_aspect", "ellipse", *names}
    return lambda clip: {"evaluation": clip.settings.evaluation.model_dump(mode="json", include=read)}


def columns_of(setting: str, names: Sequence[str], keypoints: Sequence[str]) -> list[int]:
    if unknown := [name for name in names if name not in keypoints]:
        raise UserError(f"pose.yaml: evaluation.{setting} names {unknown[0]!r}, not one of {', '.join(keypoints)}")
    return [keypoints.index(name) for name in names]


def _facing_labels(
    predicted: Candidates, truth: Candidates, skeleton: Skeleton, keypoints: Sequence[str]
) -> Candidates:
    """A model that names the image's sides cannot know which way a subject faces, so either way round counts."""
    other = {
        name: skeleton.keypoints[mirror] for name, mirror in zip(skeleton.keypoints, skeleton.mirrored, strict=True)
    }
    mirrored = [keypoints.index(other[name] if other[name] in keypoints else name) for name in keypoints]
    partner, points = match_nearest(predicted, truth), predicted.points.copy()
    paired = partner != UNMATCHED
    points[partner[paired]] = either_way_round(points[partner[paired]], truth.points[paired], mirrored)
    return replace(predicted, points=points)
