"""The cascade detector. It regresses a candidate pose from every box, and leaves merging them to Pose-NMS."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pose_pipeline.algorithms.body.ellipses import is_ellipse
from pose_pipeline.algorithms.box_nms import box_nms
from pose_pipeline.algorithms.numerics.geometry import extents
from pose_pipeline.algorithms.pose_nms import pose_nms
from pose_pipeline.algorithms.pose_nms.pose_space import ellipse_space
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import map_ahead
from pose_pipeline.detectors.cascade.boxes import BoxDetector
from pose_pipeline.detectors.cascade.ferns import Ferns
from pose_pipeline.detectors.cascade.patches import PATCH_CENTRE, SUBJECT_PX, patch
from pose_pipeline.detectors.cascade.regression import Cascade, Probes
from pose_pipeline.detectors.cascade.shapes import Ellipses, Landmarks, fit_boxes
from pose_pipeline.detectors.crops.views import Complexes, Picture, View, as_pairs
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.options import DetectorOptions

CANDIDATES = 200
LEAST_MARGIN = -0.5
SUBJECT_SPREAD, BOX_SPREAD = 0.25, 0.5
"""These rises in SVM margin multiply by e the odds of a subject, and the score of one of its boxes."""
SAME_SUBJECT = 0.3
"""Boxes whose centres are within this many diameters are on one subject."""
MERGE_RADIUS = 0.05
"""Pose-NMS's radius in a still, as a share of the pose's diagonal. A wider one takes in failed regressions."""


@dataclass(frozen=True)
class CascadeDetector:
    """A candidate's score is its subject's probability, lowered as its box scores below that subject's best."""

    skeleton: Skeleton
    boxes: BoxDetector
    cascade: Cascade
    candidates: int = CANDIDATES
    threads: int = 1

    def detect(self, image: Image) -> Candidates:
        picture = Picture(image, grey=True)
        boxes = self.boxes.find(picture.halved(0), LEAST_MARGIN, self.candidates)
        if not len(boxes.margin):
            return Candidates.empty(len(self.skeleton))
        centre = boxes.centre[:, None]
        results = [self._regress(picture, centre, boxes.gain[:, None])]
        if not is_ellipse(self.skeleton):
            # Landmarks depend more on their start, so each result gives a second, better box.
            results.append(self._regress(picture, *fit_boxes(self.cascade.mean, results[0])))
        best = boxes.margin[(abs(centre - boxes.centre) < SAME_SUBJECT * abs(boxes.gain)).argmax(axis=1)]
        belief = 1 / (1 + np.exp(-best / SUBJECT_SPREAD))
        weight = belief * np.exp((boxes.margin - best) / BOX_SPREAD)
        found = [Candidates.of(as_pairs(shapes), confidence=belief[:, None], score=weight) for shapes in results]
        return Candidates.concatenate(found)[: self.candidates]

    def _regress(self, picture: Picture, centre: Complexes, gain: Complexes) -> Complexes:
        """(N, K) shapes in the picture, from the mean shape in each of (N, 1) boxes."""
        zoom = np.abs(gain) / SUBJECT_PX
        patches = np.array([patch(picture, View(*box)) for box in np.hstack([centre, zoom]).tolist()])
        starts = (PATCH_CENTRE + gain / zoom * self.cascade.mean).astype(np.complex64)
        return centre + zoom * (self.cascade.refine(patches, starts) - PATCH_CENTRE)

    def subjects(self, image: Image) -> Candidates:
        """One pose for each subject, by single-frame Pose-NMS."""
        found = self.detect(image)
        if not len(found):
            return found
        size = extents(found.points)
        space = ellipse_space(float(size[0])) if is_ellipse(self.skeleton) else None
        merged = pose_nms(found, MERGE_RADIUS * size, window=1, space=space)
        return box_nms(Candidates.of(merged.points, confidence=merged.confidence, score=merged.score))

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        # The matrices are too small for BLAS to gain from threads of its own.
        with threadpool_limits(1):
            yield from map_ahead(self.detect, images, self.threads)

    def to_file(self) -> ModelFile:
        arrays: dict[str, Any] = {"templates": self.boxes.templates, "biases": self.boxes.biases}
        arrays["mean"] = self.cascade.mean
        if isinstance(self.cascade.form, Landmarks):
            arrays["basis"] = self.cascade.form.basis
        for stages in zip(*self.cascade.stages, strict=True):
            columns = map(np.stack, zip(*map(astuple, stages), strict=True))
            arrays |= dict(zip((field.name for field in fields(stages[0])), columns, strict=True))
        header = {"skeleton": self.skeleton.to_json(), "diameters_px": self.boxes.diameters_px}
        return ModelFile("cascade", header, arrays)


def load(model: ModelFile, options: DetectorOptions) -> CascadeDetector:
    options.allow_only("candidates", "enlarge", model="a cascade")
    skeleton, arrays = Skeleton.from_json(model.header["skeleton"]), model.arrays
    smallest, largest = (diameter / (options.enlarge or 1) for diameter in model.header["diameters_px"])
    probes = map(Probes, *(arrays[field.name] for field in fields(Probes)))
    ferns = map(Ferns, *(arrays[field.name] for field in fields(Ferns)))
    form = Ellipses() if is_ellipse(skeleton) else Landmarks(arrays["mean"], arrays["basis"])
    return CascadeDetector(
        skeleton,
        BoxDetector(arrays["templates"], arrays["biases"], (smallest, largest)),
        Cascade(form, arrays["mean"], list(zip(probes, ferns, strict=True))),
        options.candidates or CANDIDATES,
        options.threads,
    )
