"""The released HOG part models: agreement with the authors' program, and accuracy."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import command, print_table
from pose_pipeline.algorithms.accuracy.keypoints import correct_keypoints
from pose_pipeline.algorithms.accuracy.pairs import distances
from pose_pipeline.algorithms.numerics.geometry import boxes
from pose_pipeline.core.arrays import Floats
from pose_pipeline.formats.labels.reading import read_labelled_set
from testbed.paths import DATA

JOINTS = ("shoulder", "elbow", "wrist")


@dataclass(frozen=True)
class Stills:
    name: str
    alpha: float
    authors_pck: float
    """What the authors' program and model score on the test images."""

    @property
    def folder(self) -> Path:
        return DATA / "people" / self.name

    @property
    def released_model(self) -> Path:
        return DATA / "models" / f"{self.name.upper()}_model.mat"


STILLS = (Stills("buffy", 0.2, 87.8), Stills("parse", 0.1, 73.6))


@dataclass(frozen=True)
class Result:
    images: list[str]
    keypoints: tuple[str, ...]
    best: Floats
    """(images, K, 2) instance 0."""
    correct: Floats
    """(images, K) for the best instance that covers over 30% of the labelled box, as the authors score it."""

    @property
    def pck(self) -> list[float]:
        """Percent, over all keypoints and then for each of `JOINTS`."""
        chosen = [[joint in name for name in self.keypoints] for joint in ("", *JOINTS)]
        return [round(100 * float(np.nanmean(self.correct[:, columns])), 1) for columns in chosen]


def predict_test_images(model: object, stills: Stills, swap_sides: bool = False) -> Result:
    """Run `predict` and score it. The labels name the image's sides; `swap_sides` is for a model that does not."""
    labelled = read_labelled_set(stills.folder / "test.json")
    keypoints, names = labelled.skeleton.keypoints, [image.name for image in labelled.images]
    printed = command("predict", model, *(stills.folder / name for name in names), "--min-score", 0)
    found: dict[str, dict[str, Floats]] = {}
    for row in csv.DictReader(io.StringIO(printed)):
        pose = found.setdefault(row["image"], {}).setdefault(row["instance"], np.zeros((len(keypoints), 2)))
        side, _, joint = row["keypoint"].rpartition("_")
        name = {"left": "right_", "right": "left_", "": ""}[side] + joint if swap_sides else row["keypoint"]
        pose[keypoints.index(name)] = float(row["x"]), float(row["y"])

    instances = [np.array(list(found[str(stills.folder / name)].values())) for name in names]
    truth = np.array([image.poses[0] for image in labelled.images])
    chosen = []
    for poses, (low, high) in zip(instances, boxes(truth), strict=True):
        shared = np.minimum(poses.max(axis=1), high) - np.maximum(poses.min(axis=1), low)
        chosen.append(poses[np.argmax(np.maximum(shared, 0).prod(axis=1) > 0.3 * (high - low).prod())])
    best = np.array([poses[0] for poses in instances])
    return Result(names, keypoints, best, correct_keypoints(np.array(chosen), truth, stills.alpha))


def accuracy() -> None:
    rows = []
    for stills in STILLS:
        result = predict_test_images(stills.released_model, stills)
        with (DATA / "models" / f"{stills.name}_best_poses.csv").open() as file:
            stored = {(row["image"], row["keypoint"]): (row["x"], row["y"]) for row in csv.DictReader(file)}
        theirs = np.array([[stored[image, name] for name in result.keypoints] for image in result.images], float)
        agreeing = round(100 * float(np.mean(distances(result.best, theirs) <= 8)), 1)
        rows.append([stills.name, agreeing, stills.authors_pck, *result.pck])
    header = ["test images", "within 8 px of the authors' best pose, %", "their PCK", "our PCK", *JOINTS]
    print_table("The released models through `predict`", header, rows)


if __name__ == "__main__":
    accuracy()
