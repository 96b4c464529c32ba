"""MediaPipe's predictions on J-HMDB, against people's labels of the 12 limb joints (Jhuang et al. 2013)."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.cleaning.cache import stored
from testbed.cleaning.clip import Clip, DataSet, Figures, Split, Tracks, Truth, single_subject
from testbed.cleaning.measures import TOLERANCE, Comparison, percent
from testbed.paths import DATA

FOLDER = DATA / "people" / "jhmdb"
SURE = 0.5


@cache
def clips() -> list[Clip]:
    """A clip in which MediaPipe found nobody has nothing to clean, and is left out."""
    splits: tuple[Split, ...] = ("train", "test")
    return [
        _clip(file, split, fitting=split == "train")
        for split in splits
        for file in sorted((FOLDER / "mediapipe" / split).glob("*.csv"))
        if len(file.read_text().splitlines()) > 1
    ]


def _clip(file: Path, split: Split, fitting: bool) -> Clip:
    name = file.name.split(".")[0]
    predicted, labelled = read_poses(file), read_poses(FOLDER / split / f"{name}.labels.csv")
    frame_count = int(max(labelled.candidates.frame.max(), predicted.candidates.frame.max())) + 1
    labels = single_subject(labelled.candidates, frame_count).points
    points = np.full((frame_count, 1, len(predicted.skeleton), 2), np.nan, np.float32)
    for index, keypoint in enumerate(predicted.skeleton.keypoints):
        if keypoint in labelled.skeleton.keypoints:
            points[:, :, index] = labels[:, :, labelled.skeleton.keypoints.index(keypoint)]
    truth = Truth(points, TOLERANCE * np.ptp(labels, axis=2).max(axis=2, keepdims=True), least_confidence=SURE)
    given, video = single_subject(predicted.candidates, frame_count), FOLDER / split / f"{name}.avi"
    found = predicted.candidates, predicted.skeleton, stored(f"fps-{split}-{name}", "", lambda: _fps(video))
    return Clip(f"{split}/{name}", *found, given, truth, video, (320, 240), split=split, fitting=fitting)


def _fps(video: Path) -> float:
    times = [frame.time_s or 0.0 for frame in read_frames(video)]
    return (len(times) - 1) / times[-1]


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    compared = [Comparison.of(*pair) for pair in zip(clips, results, strict=True)]
    right = sum((each.judged & each.right_after).sum() for each in compared)
    return {"PCK": percent(right, sum(each.judged.sum() for each in compared))}


SETS = [DataSet("jhmdb", clips, figures)]
