"""How well a part model's confidence tells the chance that a keypoint is right.

python -m benchmarks.part_confidence        measures it on the test images
python -m benchmarks.part_confidence fit    prints the weights that the training images give
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import print_table
from benchmarks.part_confidence.sets import MODELS, PAIRINGS, examples
from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.hog.confidence import cues
from pose_pipeline.detectors.loading import load_model
from testbed.confidence import calibration_error, judged, reliability


@dataclass(frozen=True)
class Points(ArrayTable):
    """The labelled keypoints of the subjects that a model found."""

    right: Floats
    confidence: Floats
    subject: Floats
    """The chance that the subject is real. It is the baseline, as one confidence for a whole pose."""
    cues: Floats
    is_wrist: Floats


def points_of(model: str, images: str, split: str) -> Points:
    detector, parts = load_model(MODELS[model]), []
    is_wrist = np.array(["wrist" in name for name in detector.skeleton.keypoints])
    for example in examples(images, split, detector.skeleton):
        survey = detector.survey(example.image, example.still)
        found = survey.subjects.points[:, list(detector.model.keypoint_parts)]
        for row, right in judged(found, example.truth, detector.skeleton):
            pose = survey.subjects[[row]]
            scored, evidence = detector.scored(pose, survey), cues(detector.model, survey.level(pose.cell_px[0]), pose)
            points = Points(right, scored.confidence[0], scored.score.repeat(len(right)), evidence[0], is_wrist)
            parts.append(points[np.isfinite(right)])
    return Points.concatenate(parts)


def fit() -> None:
    """A logistic regression in which each pairing of a model with a set of images counts alike."""
    sets = [points_of(model, images, "train") for model, images in PAIRINGS]

    def loss(weights: Floats) -> float:
        return sum(np.logaddexp(0, (1 - 2 * each.right) * (each.cues @ weights)).mean() for each in sets)

    print("WEIGHTS =", minimize(loss, np.zeros(sets[0].cues.shape[1])).x.round(2).tolist())


def measure() -> None:
    sets = {pairing: points_of(*pairing, "test") for pairing in PAIRINGS}
    people = Points.concatenate([each for (_, images), each in sets.items() if images != "mice"])
    sets |= {("all three", "people"): people, ("all three", "wrists"): people[people.is_wrist]}
    rows = [
        [*pairing, len(each), f"{each.right.mean():.2f}"]
        + [f"{np.mean((given - each.right) ** 2):.3f}" for given in (each.subject, each.confidence)]
        + [f"{calibration_error(given, each.right):.3f}" for given in (each.subject, each.confidence)]
        for pairing, each in sets.items()
    ]
    header = ["model", "test images", "keypoints", "right", "Brier, subject's", "Brier", "ECE, subject's", "ECE"]
    print_table("Calibration", header, rows)
    for title, given in (("The subject's chance", people.subject), ("The keypoint's confidence", people.confidence)):
        rows = [[f"{mean:.2f}", f"{right:.2f}", count] for mean, right, count in reliability(given, people.right)]
        print_table(f"{title}, for people, in tenths", ["mean", "right", "keypoints"], rows)


if __name__ == "__main__":
    fit() if sys.argv[1:] == ["fit"] else measure()
