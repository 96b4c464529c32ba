"""The labelled images on which the part models' confidence is fitted and measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.demo.study import render_clip
from pose_pipeline.detectors.options import BUNDLED
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.paths import DATA, OUT

MODELS = {
    "upper-body": BUNDLED / "upper-body.model",
    "Buffy": DATA / "models/BUFFY_model.mat",
    "PARSE": DATA / "models/PARSE_model.mat",
    "demo-mice": BUNDLED / "demo-mice.model",
}
PAIRINGS = (
    ("upper-body", "buffy"),
    ("upper-body", "jhmdb"),
    ("Buffy", "buffy"),
    ("Buffy", "jhmdb"),
    ("PARSE", "parse"),
    ("PARSE", "jhmdb"),
    ("demo-mice", "mice"),
)
"""Each model, with each set of images that it is tried on."""


@dataclass(frozen=True)
class Example:
    image: Image
    still: bool
    truth: Floats
    """(subjects, K, 2) in the order of the model's keypoints, with NaN for those that the labels lack."""


def examples(name: str, split: str, skeleton: Skeleton) -> Iterator[Example]:
    if name == "jhmdb":
        for video in sorted((DATA / "people/jhmdb" / split).glob("*.avi")):
            yield from _frames(video, skeleton, stride=20 if split == "train" else 10)
    elif name == "mice":
        for seed in range(200, 208) if split == "train" else range(300, 308):
            video = OUT / "part-confidence" / f"{seed}.mp4"
            render_clip(video, seed, frames=6, size=(320, 240), speed_px=20, predicted=False)
            yield from _frames(video, skeleton, stride=1)
    else:
        labelled = read_labelled_set(DATA / "people" / name / f"{split}.json")
        for image in labelled.images[:: 4 if (name, split) == ("buffy", "train") else 1]:
            yield Example(image.load(), True, _in_order(image.poses, labelled.skeleton, skeleton))


def _frames(video: Path, skeleton: Skeleton, stride: int) -> Iterator[Example]:
    labels = read_poses(video.with_suffix(".labels.csv"))
    for index, frame in islice(enumerate(read_frames(video)), 0, None, stride):
        truth = labels.candidates.between(index, index + 1).points
        yield Example(frame.rgb(), False, _in_order(truth, labels.skeleton, skeleton))


def _in_order(points: Floats, given: Skeleton, wanted: Skeleton) -> Floats:
    padded = np.pad(points, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    return padded[:, [given.keypoints.index(name) if name in given.keypoints else -1 for name in wanted.keypoints]]
