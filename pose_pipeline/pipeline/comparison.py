"""A clip's labels and final poses as arrays over the same keypoints, for the scoring stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from pose_pipeline.algorithms.accuracy.detection import match_detections, match_nearest
from pose_pipeline.algorithms.accuracy.keypoints import either_way_round
from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED
from pose_pipeline.algorithms.ellipses import ellipses_of, is_ellipse, points_of
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.lake.table import named, numbered
from pose_pipeline.pipeline.settings.evaluation import EvaluationSettings
from pose_pipeline.pipeline.stage import Work

INPUTS = ("frames", "detections", "poses", "labels")


@dataclass(frozen=True)
class Comparison:
    """The frames that are both labelled and analysed, and the keypoints that both sides have."""

    settings: EvaluationSettings
    keypoints: tuple[str, ...]
    truth: Candidates
    instance: Ints
    """Each label's number in the `labels` table."""
    predicted: Candidates
    track_names: Sequence[str]

    @property
    def has_identities(self) -> bool:
        return bool((self.truth.identity >= 0).all())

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


def compare(work: Work) -> Comparison | None:
    """None if the clip has no label to score."""
    labels = work.open("labels")
    rows = labels.between(*work.open("frames").facts["analysed"])
    if not len(rows):
        return None
    settings, skeleton = work.clip.settings.evaluation, Skeleton.from_json(work.open("detections").facts["skeleton"])
    labelled = tuple(labels.facts["keypoints"])
    truth, instance = _gathered(rows, np.asarray(rows["instance"]), labelled, _track_names(rows))
    points = truth.points
    if is_ellipse(skeleton) and settings.ellipse:
        points = points_of(ellipses_of(points[:, columns_of("ellipse", settings.ellipse, labelled)]))
        labelled = skeleton.keypoints
    keypoints = tuple(name for name in labelled if name in skeleton.keypoints)
    if not keypoints:
        hint = "; name four of the first in pose.yaml, as evaluation.ellipse" if is_ellipse(skeleton) else ""
        raise UserError(
            f"recordings/{work.clip.path}: its labels ({', '.join(labelled)}) and its poses "
            f"({', '.join(skeleton.keypoints)}) have no keypoint in common{hint}"
        )
    points = points[:, [labelled.index(name) for name in keypoints]]
    kept = np.isfinite(points).any(axis=(1, 2))
    if not kept.any():
        return None
    lone = not truth.rank.any() and (truth.identity < 0).all()  # One subject needs no name.
    truth = Candidates.of(points[kept], frame=truth.frame[kept], identity=0 if lone else truth.identity[kept], score=1)

    stored = work.open("poses")
    batches = (batch.filter(np.isin(batch["frame"], truth.frame)) for batch in stored.batches())
    rows = pa.concat_tables([stored.between(0, 0), *batches], promote_options="default")
    names = _track_names(rows)
    found = _gathered(rows, numbered(rows["track"], names), keypoints, names)[0]
    score = found.confidence.mean(axis=1, dtype=float)
    predicted = Candidates.of(found.points, frame=found.frame, score=score, identity=found.identity)
    if skeleton.sides == "image":
        predicted = _facing_labels(predicted, truth, skeleton, keypoints)
    return Comparison(settings, keypoints, truth, instance[kept], predicted, names)


def columns_of(setting: str, names: Sequence[str], keypoints: Sequence[str]) -> list[int]:
    if unknown := [name for name in names if name not in keypoints]:
        raise UserError(f"pose.yaml: evaluation.{setting} names {unknown[0]!r}, not one of {', '.join(keypoints)}")
    return [keypoints.index(name) for name in names]


def _track_names(rows: pa.Table) -> list[str]:
    return sorted(rows["track"].drop_null().unique().to_pylist())


def _gathered(rows: pa.Table, number: Ints, keypoints: Sequence[str], tracks: Sequence[str]) -> tuple[Candidates, Ints]:
    """A pose for each frame and `number` that has one of `keypoints`, in that order, and each one's number."""
    keypoint = numbered(rows["keypoint"], keypoints)
    wanted = (keypoint >= 0) & np.isfinite(rows["x"])
    rows, keypoint, number = rows.filter(wanted), keypoint[wanted], number[wanted]
    frame = np.asarray(rows["frame"], np.int64)
    _, first, pose = np.unique((frame << 32) + number, return_index=True, return_inverse=True)
    points, confidence = np.full((len(first), len(keypoints), 2), np.nan), np.ones((len(first), len(keypoints)))
    points[pose, keypoint] = np.column_stack([rows["x"], rows["y"]])
    if "confidence" in rows.column_names:
        confidence[pose, keypoint] = rows["confidence"].fill_null(0)
    identity = numbered(rows["track"], tracks)[first]
    return Candidates.of(points, frame=frame[first], confidence=confidence, identity=identity, score=1), number[first]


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
