"""Candidate poses from a learned model: tree inference over each close-up's maps."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.detectors.crops.views import as_complex, as_pairs
from pose_pipeline.detectors.learned.estimator import PEAK_RADIUS_CELLS, Look, Looker
from pose_pipeline.detectors.learned.maps import CLOSE_UP_STRIDE
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.learned.video import follow
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.networks.heatmaps import (
    CANDIDATES_PER_SUBJECT,
    DUMMY_WEIGHT,
    LEAST_LOG_WEIGHT,
    centre_of_mass,
    taking_turns,
)
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.tree import PartTree, ScoreMaps, extremities, n_best, with_dummy_pose

UNDISPUTED = 0.95
SHARP_CONFIDENCE = 0.6  # clutter that passes for a subject has vaguer keypoints than this
SLACK = 0.1  # the second spring's stiffness, as a share of the first's
SLACK_COST = 2.0
PEAK_CELL_SHARE = 0.1  # about what a keypoint's best cell holds of its probability


def load(model: ModelFile, options: DetectorOptions) -> "LearnedDetector":
    return LearnedDetector(LearnedModel.from_file(model), options)


class LearnedDetector:
    """A candidate's weight is the probability of its subject, times its own relative to the subject's best pose."""

    def __init__(self, model: LearnedModel, options: DetectorOptions) -> None:
        self.skeleton, self.options = model.skeleton, options
        self._looker = Looker(model, model.body.scaled(1 / (options.enlarge or 1)))
        self._tree = _tree(model)
        self._keypoints = np.arange(len(self.skeleton))
        self._extremities = extremities(self.skeleton, self._tree, range(len(self.skeleton)))

    def detect(self, image: Image) -> Candidates:
        return self._joined([self._poses(look, CANDIDATES_PER_SUBJECT) for look in self._search(image)])

    def subjects(self, image: Image) -> Candidates:
        return self._joined([self._poses(look, 1) for look in self._search(image)])

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        followed = follow(self._looker, images, flow, self.options.threads)
        for frame, (looks, following) in enumerate(pairwise(chain(followed, [[]]))):
            successors = following if self.options.esip else []
            yield self._joined([self._poses(look, CANDIDATES_PER_SUBJECT, (successors, flow, frame)) for look in looks])

    def _search(self, image: Image) -> list[Look]:
        picture = self._looker.picture(image)
        return self._looker.search(picture, self._looker.hints(picture))

    def _joined(self, subjects: list[Candidates]) -> Candidates:
        return taking_turns(subjects, self.options.candidates, len(self.skeleton))

    def _poses(self, look: Look, count: int, future: tuple[list[Look], FlowSource, int] | None = None) -> Candidates:
        chances = np.exp(look.scores)
        visible = chances.sum(axis=(1, 2))
        seen = visible > 0.5
        points, confidence, weight = look.pose[None], look.confidence[None], np.ones(1)
        # Where every keypoint's probability lies in one peak, inference could only confirm those peaks.
        if (look.confidence < UNDISPUTED * visible)[seen].any():
            maps = _score_maps(look)
            if future is not None:
                maps = self._with_next_frame(look, maps, *future)
            poses = n_best(self._tree, [maps], count, parts=np.flatnonzero(seen).tolist(), spacing=3)
            poses = poses[poses.score > poses.score[0] + LEAST_LOG_WEIGHT]
            cells = np.rint(maps.to_cells(poses.points)).astype(int)
            fine, confidence = centre_of_mass(chances, self._keypoints, cells, PEAK_RADIUS_CELLS)
            points = look.view.to_image(as_complex(fine) * CLOSE_UP_STRIDE)
            weight = np.exp(poses.score - poses.score[0])
        points = np.where(seen[:, None], as_pairs(points), np.nan)
        sharpness = look.confidence[seen].sum() / max(seen.sum(), 1)
        belief = look.belief * min(sharpness / SHARP_CONFIDENCE, 1)
        return Candidates.of(points, confidence=confidence, score=belief * weight)

    def _with_next_frame(
        self, look: Look, maps: ScoreMaps, following: list[Look], flow: FlowSource, frame: int
    ) -> ScoreMaps:
        """ESIP, if the subject is in the next frame too. The flow is taken from this close-up into that one."""
        successor = next((other for other in following if self._looker.same(look.placement, other.placement)), None)
        if successor is None:
            return maps

        def motion(points: Floats) -> Floats:
            here = look.view.to_image(as_complex(points))
            there = here + np.nan_to_num(as_complex(flow.window(frame, frame + 1).sample(frame, as_pairs(here))))
            return as_pairs(successor.view.to_crop(there)) - points

        return with_dummy_pose(self._tree, self._extremities, maps, _score_maps(successor), motion, DUMMY_WEIGHT)


def _tree(model: LearnedModel) -> PartTree:
    """Each keypoint has a second, slack spring, so that a posture that the labels lack costs only so much."""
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


def _score_maps(look: Look) -> ScoreMaps:
    """A hidden keypoint's map is levelled by a floor, so that it does not pull on its neighbours.

    The power keeps the floor below the peak of a keypoint that is only somewhat in doubt.
    """
    hidden = np.maximum(1 - np.exp(look.scores).sum(axis=(1, 2), keepdims=True), 0)
    floor = np.log(hidden**4 * PEAK_CELL_SHARE + 1e-6)
    return ScoreMaps(np.maximum(look.scores, floor)[:, None], CLOSE_UP_STRIDE, (0, 0))
