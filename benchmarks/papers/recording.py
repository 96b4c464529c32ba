"""Labels with a detector's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.accuracy.keypoints import correct_keypoints, either_way_round
from pose_pipeline.algorithms.pose_nms.instances import N_BEST_RADIUS
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

_FRAMES_APART = 10_000


@dataclass(frozen=True)
class Recording:
    """A clip, or stills as its frames. The labels have the model's keypoints."""

    name: str
    skeleton: Skeleton
    truth: Candidates
    sip: Candidates
    """The candidates from each frame alone."""
    esip: Candidates | None = None
    flow: FlowFields = NO_FLOW
    radius: float = N_BEST_RADIUS
    """Pose-NMS's, as a share of a pose's diagonal."""
    other_labels: bool = False
    """Whether the labels name the subject's sides, and put the head elsewhere, unlike the model."""

    def columns(self, part: str) -> list[int]:
        """The keypoints of that name, on either side."""
        return [index for index, name in enumerate(self.skeleton.keypoints) if name.endswith(part)]

    def correct(self, points: Floats, truth: Floats, alpha: float) -> Floats:
        """(N, K) as `correct_keypoints`. With `other_labels`, either way round counts and the head does not."""
        if not self.other_labels:
            return correct_keypoints(points, truth, alpha)
        correct = correct_keypoints(either_way_round(points, truth, self.skeleton.mirrored), truth, alpha)
        correct[:, self.columns("head")] = np.nan
        return correct


def best(candidates: Candidates, count: int) -> Candidates:
    return candidates[candidates.rank < count]


def pooled(clips: Sequence[Candidates]) -> Candidates:
    """Several clips' poses as those of one."""
    return Candidates.concatenate([replace(each, frame=each.frame + _FRAMES_APART * i) for i, each in enumerate(clips)])
