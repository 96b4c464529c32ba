"""Candidate poses from a learned model: tree inference over each close-up's maps."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.detectors.crops.views import as_complex, as_pairs
from pose_pipeline.detectors.learned.estimator import PEAK_RADIUS_CELLS, Estimate, Estimator
from pose_pipeline.detectors.learned.maps import CLOSE_UP_STRIDE
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.learned.video import estimate_video
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.networks.heatmaps import (
    CANDIDATES_PER_SUBJECT,
    DUMMY_WEIGHT,
    LEAST_LOG_WEIGHT,
    centre_of_mass,
    interleave,
)
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.tree import PartTree, ScoreMaps, extremities, n_best, with_dummy_pose

SINGLE_PEAK_SHARE = 0.95  # Inference is skipped if each keypoint has this share of its probability in one peak.
SHARP_CONFIDENCE = 0.6  # A subject whose mean keypoint confidence is lower scores less, as it may be clutter.
SLACK = 0.1  # A keypoint's second spring has this share of the first one's stiffness.
SLACK_COST = 2.0  # Using the second spring costs this much log probability.
PEAK_CELL_SHARE = 0.1  # A keypoint's best cell holds about this share of its probability.


def load(model: ModelFile, options: DetectorOptions) -> "LearnedDetector":
    return LearnedDetector(LearnedModel.from_file(model), options)


class LearnedDetector:
    """A candidate's score is its subject's probability, times its own relative to the subject's best pose."""

    def __init__(self, model: LearnedModel, options: DetectorOptions) -> None:
        self.skeleton, self.options = model.skeleton, options
        self._estimator = Estimator(model, model.body.scaled(1 / (options.enlarge or 1)))
        self._tree = _tree(model)
        self._keypoints = np.arange(len(self.skeleton))
        self._extremities = extremities(self.skeleton, self._tree, range(len(self.skeleton)))

    def detect(self, image: Image) -> Candidates:
        return self._joined([self._poses(estimate, CANDIDATES_PER_SUBJECT) for estimate in self._search(image)])

    def subjects(self, image: Image) -> Candidates:
        return self._joined([self._poses(estimate, 1) for estimate in self._search(image)])

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        followed = estimate_video(self._estimator, images, flow, self.options.threads)
        for frame, (estimates, following) in enumerate(pairwise(chain(followed, [[]]))):
            future = following if self.options.esip else [], flow, frame
            yield self._joined([self._poses(estimate, CANDIDATES_PER_SUBJECT, future) for estimate in estimates])

    def _search(self, image: Image) -> list[Estimate]:
        picture = self._estimator.picture(image)
        return self._estimator.search(picture, self._estimator.peaks(picture))

    def _joined(self, subjects: list[Candidates]) -> Candidates:
        return interleave(subjects, self.options.candidates, len(self.skeleton))

    def _poses(
        self, estimate: Estimate, count: int, future: tuple[list[Estimate], FlowSource, int] | None = None
    ) -> Candidates:
        chances = np.exp(estimate.scores)
        visible = chances.sum(axis=(1, 2))
        seen = visible > 0.5
        points, confidence, weight = estimate.pose[None], estimate.confidence[None], np.ones(1)
        # Where every keypoint's probability lies in one peak, inference could only confirm those peaks.
        if (estimate.confidence < SINGLE_PEAK_SHARE * visible)[seen].any():
            maps = _score_maps(estimate)
            if future is not None:
                maps = self._with_next_frame(estimate, maps, *future)
            poses = n_best(self._tree, [maps], count, parts=np.flatnonzero(seen).tolist(), spacing=3)
            poses = poses[poses.score > poses.score[0] + LEAST_LOG_WEIGHT]
            cells = np.rint(maps.to_cells(poses.points)).astype(int)
            fine, confidence = centre_of_mass(chances, self._keypoints, cells, PEAK_RADIUS_CELLS)
            points = estimate.view.to_image(as_complex(fine) * CLOSE_UP_STRIDE)
            weight = np.exp(poses.score - poses.score[0])
        points = np.where(seen[:, None], as_pairs(points), np.nan)
        sharpness = estimate.confidence[seen].sum() / max(seen.sum(), 1)
        belief = estimate.belief * min(sharpness / SHARP_CONFIDENCE, 1)
        return Candidates.of(points, confidence=confidence, score=belief * weight)

    def _with_next_frame(
        self, estimate: Estimate, maps: ScoreMaps, following: list[Estimate], flow: FlowSource, frame: int
    ) -> ScoreMaps:
        """Apply ESIP if the subject is in the next frame too. The flow is mapped from this close-up into that one."""
        same = (other for other in following if self._estimator.same(estimate.placement, other.placement))
        if (successor := next(same, None)) is None:
            return maps

        def motion(points: Floats) -> Floats:
            here = estimate.view.to_image(as_complex(points))
            there = here + np.nan_to_num(as_complex(flow.window(frame, frame + 1).sample(frame, as_pairs(here))))
            return as_pairs(successor.view.to_crop(there)) - points

        return with_dummy_pose(self._tree, self._extremities, maps, _score_maps(successor), motion, DUMMY_WEIGHT)


def _tree(model: LearnedModel) -> PartTree:
    """Build the tree. Each keypoint has a second, slack spring, which limits the cost of an unusual posture."""
    children = np.array(model.skeleton.top_down[1:], int)
    offset, stiffness = model.springs[children].transpose(1, 0, 2)
    return PartTree.of(
        model.skeleton.parents,
        part=np.tile(children, 2),
        type=0,
        offset=np.concatenate([offset, offset]),
        stiffness=np.concatenate([stiffness, stiffness * SLACK]),
        bias=np.repeat([[0], [-SLACK_COST]], len(children), axis=0),
    )


def _score_maps(estimate: Estimate) -> ScoreMaps:
    """Put a floor under a hidden keypoint's map, so that it does not pull on its neighbours.

    The power keeps the floor below the peak of a keypoint that is only somewhat in doubt.
    """
    hidden = np.maximum(1 - np.exp(estimate.scores).sum(axis=(1, 2), keepdims=True), 0)
    floor = np.log(hidden**4 * PEAK_CELL_SHARE + 1e-6)
    return ScoreMaps(np.maximum(estimate.scores, floor)[:, None], CLOSE_UP_STRIDE, (0, 0))
