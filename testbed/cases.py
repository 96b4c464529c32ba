"""The real clips that tracking is measured on."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames

FILES = {
    "courtship": ("flies-pair-courtship", "fly_clip.mp4", "predictions.slp", "demo-flies13-preds.slp", 25),
    "pair-clip": ("flies-pair-clip", "clip.mp4", "clip.predictions.slp", "clip.slp", 25),
    "centered-pair": (
        "flies-centered-pair",
        "centered_pair_low_quality.mp4",
        "centered_pair_predictions.slp",
        "centered_pair_predictions.clean.slp",
        15,
    ),
    "homecage": ("mice-pair-homecage", "mice.mp4", "raw_predictions.slp", "human_labels.slp", 47),
}


@dataclass(frozen=True)
class Case:
    video: Path
    fps: float
    skeleton: Skeleton
    detections: Candidates
    truth: Candidates
    """With the detections' keypoints."""

    @property
    def flow(self):
        return _flow(self.video)

    def poses(self):
        """With default settings."""
        images = (frame.rgb() for frame in read_frames(self.video))
        return track_poses(self.detections, self.skeleton, self.flow, fps=self.fps, images=images).poses

    def anonymous(self):
        return replace(self, detections=replace(self.detections, identity=np.full_like(self.detections.identity, -1)))


@cache
def _flow(video):
    return optical_flow(frame.grey() for frame in read_frames(video))


def animals(data, name):
    folder, video, predictions, labels, fps = FILES[name]
    predicted, labelled = (read_poses(data / "animals" / folder / file) for file in (predictions, labels))
    shared = [labelled.skeleton.keypoints.index(keypoint) for keypoint in predicted.skeleton.keypoints]
    truth = labelled.candidates
    truth = Candidates.of(truth.points[:, shared], frame=truth.frame, identity=truth.identity)
    return Case(data / "animals" / folder / video, fps, predicted.skeleton, predicted.candidates, truth)


def reference(data, name):
    """The dense 13-point reference as if it were predictions, in a plain file: no edges, and nothing pinned."""
    folder, video, _, labels, fps = FILES[name]
    labelled = read_poses(data / "animals" / folder / labels)
    poses = labelled.candidates
    poses = Candidates.of(poses.points, frame=poses.frame, identity=poses.identity)
    skeleton = complete_skeleton(Skeleton(labelled.skeleton.keypoints), poses.points)
    return Case(data / "animals" / folder / video, fps, skeleton, poses, poses)


def tud_campus(data):
    """Boxes as their two corners. The detector's scores are divided by the highest."""

    def boxes(file):
        rows = np.loadtxt(data / "people" / "tud-campus" / file, delimiter=",")
        corners = np.stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]], axis=1) - 1
        return Candidates.of(
            corners, frame=rows[:, 0] - 1, identity=rows[:, 1], confidence=rows[:, 6:7] / rows[:, 6].max()
        )

    skeleton = Skeleton(("top_left", "bottom_right"))
    return Case(data / "people" / "tud-campus" / "img1", 25, skeleton, boxes("det/det.txt"), boxes("gt/gt.txt"))


def dense(poses, values=None):
    """(frames, identities, …) from poses that have identities: their points, or other `values`. NaN where absent."""
    values = poses.points if values is None else values
    array = np.full((poses.frame.max() + 1, poses.identity.max() + 1, *values.shape[1:]), np.nan)
    array[poses.frame, poses.identity] = values
    return array
