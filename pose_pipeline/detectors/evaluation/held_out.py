"""Holding some labelled images out of training, and measuring a detector on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.accuracy.detection import match_nearest
from pose_pipeline.algorithms.accuracy.keypoints import subject_size
from pose_pipeline.algorithms.accuracy.pairs import distances, take
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.core.threads import Item
from pose_pipeline.detectors.protocol import Detector
from pose_pipeline.detectors.subjects import subjects_in

RUNS = 3
MOST_MEASURED = 100
SURE_SCORE = 0.5


def split(labelled: LabelledSet, share: float) -> tuple[LabelledSet, tuple[LabelledImage, ...]]:
    """The set to train on, and about `share` of the images, held out.

    Neighbouring frames are alike and would flatter a model. So whole recordings are held out where there are enough
    of them, and otherwise a few runs of consecutive images.
    """
    images = labelled.images
    count, sizes = int(share * len(images)), Counter(image.group for image in images)
    groups = _spread(list(sizes), int(share * len(sizes)))
    if count / 2 <= sum(sizes[group] for group in groups) <= count * 3 / 2:
        held = {index for index, image in enumerate(images) if image.group in groups}
    else:
        runs = zip(np.array_split(range(len(images)), RUNS), np.array_split(range(count), RUNS), strict=True)
        held = {index for part, run in runs for index in part[(len(part) - len(run)) // 2 :][: len(run)].tolist()}
    kept = tuple(image for index, image in enumerate(images) if index not in held)
    return replace(labelled, images=kept), tuple(images[index] for index in sorted(held))


@dataclass(frozen=True)
class Comparison:
    """A labelled subject's (K, 2) points, and those of the detected pose matched to it, or NaN if there is none."""

    image: LabelledImage
    truth: Floats
    found: Floats

    @property
    def errors_px(self) -> Floats:
        return distances(self.found, self.truth)

    @property
    def penalised_error_px(self) -> float:
        """The mean error in pixels, where a missed keypoint counts as half the subject's size."""
        errors = np.nan_to_num(self.errors_px, nan=max(float(subject_size(self.truth)) / 2, 1))
        return float(errors[np.isfinite(self.truth[:, 0])].mean())


def measure(detector: Detector, images: Sequence[LabelledImage], progress: Progress = silent) -> list[Comparison]:
    """Compare the detector with each labelled subject in up to 100 of the `images`.

    Labels are matched with the detector's sure subjects, or with as many of its best as there are labels.
    """
    comparisons, images = [], _spread(images, MOST_MEASURED)
    for done, image in enumerate(images, 1):
        truth, found = Candidates.of(image.poses), subjects_in(detector, image.load())
        found = found[(found.score >= SURE_SCORE) | (found.rank < len(truth))]
        matched = take(found.points, match_nearest(found, truth))
        comparisons += [Comparison(image, *pair) for pair in zip(truth.points, matched, strict=True)]
        progress("Measuring", done, len(images))
    return comparisons


def error_table(comparisons: Sequence[Comparison], keypoints: Sequence[str]) -> tuple[list[str], list[list[object]]]:
    """The header, and a row for each keypoint and one for all. Errors are of the labelled points that were found."""
    errors = np.array([comparison.errors_px for comparison in comparisons], float)
    labelled = np.array([np.isfinite(comparison.truth[:, 0]) for comparison in comparisons])
    rows: list[list[object]] = []
    for name, error, known in [*zip(keypoints, errors.T, labelled.T, strict=True), ("(all)", errors, labelled)]:
        found = error[np.isfinite(error)]
        averages = [float(average(found)) if len(found) else None for average in (np.mean, np.median)]
        rows.append([name, int(known.sum()), int(known.sum()) - len(found), *averages])
    return ["keypoint", "labelled", "missed", "mean_px", "median_px"], rows


def _spread(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[int((place + 0.5) * len(items) / count)] for place in range(count)]
