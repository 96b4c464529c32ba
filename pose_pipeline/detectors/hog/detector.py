"""Candidate poses from a HOG part model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.limits import check_limit
from pose_pipeline.core.threads import map_ahead
from pose_pipeline.detectors.hog.confidence import chance_right
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.subjects import subject_leaders
from pose_pipeline.detectors.tree import Poses, ScoreMaps, extremities, n_best, with_dummy_pose
from pose_pipeline.detectors.tree.nbest import around_subject, distinct_subjects

CANDIDATES = 100
DUMMY_WEIGHT = 0.0064
"""ESIP's dummy pays this per cell² by which it misses the flow: the paper's 1e-4 per px², at cells of 8 px."""

# These are in units of the SVM's score, which is below -1 for clutter and above 1 for training subjects.
SUBJECT_SPREAD = 0.1
"""This rise in score multiplies the odds of a subject by e."""
LIMB_SPREAD = 0.5
"""The fall in score from a subject's best pose that divides a candidate's weight by e."""
SUBJECT_MARGIN = 0.3
"""How far below the model's threshold subjects are still sought."""
FAINT_SUBJECT_MARGIN = 1.0
LEVEL_MARGIN = 0.5
"""A level gives no candidates if its best pose is this far below the image's best."""

NEGLIGIBLE_BELIEF = 0.02
"""The keypoints of a subject that is less likely than this are not judged one by one, which saves time."""

SAME_PLACE_CELLS = 2.5
SHARED_PARTS = 0.4  # Two poses are of one subject if this share of their parts lie within `SAME_PLACE_CELLS`.
MOST_SUBJECTS = 16
FRAME_SIDE_IN_SUBJECTS = (4.2, 8.5)
"""Frames are resized until their shorter side is between these multiples of the smallest subject sought."""
LARGEST_LEVEL_CELLS = 250_000

Flow = Callable[[Floats], Floats]


def load(model: ModelFile, options: DetectorOptions) -> "PartDetector":
    return PartDetector(HogModel.from_file(model), options)


@dataclass(frozen=True)
class Survey:
    """An image's score maps, and the subjects that one upward pass finds in them."""

    levels: Sequence[ScoreMaps]
    level_best: Floats
    """The best score on each level, or -inf if the level is too weak to give candidates."""
    subjects: Poses
    """The best pose of each subject, best first. The image's best pose is always there."""

    def level(self, cell_px: float) -> ScoreMaps:
        return next(maps for maps in self.levels if maps.cell_px == cell_px)


class PartDetector:
    """A candidate's score is its subject's probability, lowered as it scores below that subject's best pose."""

    def __init__(self, model: HogModel, options: DetectorOptions) -> None:
        self.model, self.options, self.skeleton = model, options, model.skeleton
        self._extremities = extremities(model.skeleton, model.tree, model.keypoint_parts)

    def detect(self, image: Image) -> Candidates:
        return self.candidates(self.survey(image, still=True))

    def subjects(self, image: Image) -> Candidates:
        """One pose for each subject, down to the faintest; the caller keeps those that it believes."""
        survey = self.survey(image, still=True, margin=FAINT_SUBJECT_MARGIN)
        return self.scored(survey.subjects, survey) if len(survey.subjects) else Candidates.empty(len(self.skeleton))

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        threads = self.options.threads
        if not self.options.esip:
            return map_ahead(lambda image: self.candidates(self.survey(image)), images, threads)
        pairs = enumerate(pairwise(chain(map_ahead(self.survey, images, threads), [None])))
        return (
            self.candidates(now, following, partial(flow.window(frame, frame + 1).sample, frame))
            for frame, (now, following) in pairs
            if now
        )

    def survey(self, image: Image, still: bool = False, margin: float = SUBJECT_MARGIN) -> Survey:
        """Run the costly first half of detection. Its result serves any number of calls of `candidates`."""
        model = self.model
        levels = [model.score_maps(*level) for level in model.features(image, *self._scales(image, still))]
        level_best = np.full(len(levels), -np.inf)
        peaks = [Poses.empty(len(model.tree))]
        subject_floor = model.threshold - margin
        for level in reversed(range(len(levels))):
            floor = min(subject_floor, level_best.max() - LEVEL_MARGIN)
            peaks.append(n_best(model.tree, [levels[level]], MOST_SUBJECTS, floor=floor))
            level_best[level] = peaks[-1].score.max(initial=-np.inf)
        found = Poses.best_first(peaks)
        found = found[: max(np.count_nonzero(found.score > subject_floor), 1)]
        return Survey(levels, level_best, distinct_subjects(found, SAME_PLACE_CELLS, SHARED_PARTS)[:MOST_SUBJECTS])

    def candidates(self, now: Survey, following: Survey | None = None, flow: Flow = np.zeros_like) -> Candidates:
        """The n-best poses of `now`. With the `following` frame and the `flow` towards it, ESIP refines them.

        The search over the whole image favours the best subject, so each of the others is also searched alone, for
        a share of the candidates that grows with its weight.
        """
        model, count = self.model, self.options.candidates or CANDIDATES
        if not len(now.subjects):
            return Candidates.empty(len(self.skeleton))
        level_cell_px = [maps.cell_px for maps in now.levels]

        def search(levels: Iterable[ScoreMaps], count: int, best: float) -> Poses:
            if following is not None:
                next_maps = dict(zip(level_cell_px, following.levels, strict=True))
                refine = partial(with_dummy_pose, model.tree, self._extremities, flow=flow, weight=DUMMY_WEIGHT)
                levels = (refine(maps, next_maps[maps.cell_px]) for maps in levels)
            poses = n_best(model.tree, levels, count, parts=model.keypoint_parts)
            return replace(poses, score=poses.score - poses.score[0] + best)  # Leave out the dummy's score.

        others = now.subjects[1:count]
        weights = self._subject_weight(others.score)
        shares = np.maximum((count * weights / (1 + weights.sum())).astype(int), 1)
        ranked = np.argsort(-now.level_best)
        ranked = ranked[now.level_best[ranked] > now.subjects.score[0] - LEVEL_MARGIN]
        groups = [search((now.levels[level] for level in ranked), max(count - shares.sum(), 1), now.subjects.score[0])]
        for other, share in enumerate(shares):
            if share == 1:
                groups.append(others[[other]])
                continue
            maps = now.level(others.cell_px[other])
            alone = around_subject(model.tree, maps, others.points[other], margin_cells=8, root_cells=2)
            groups.append(search([alone], share, others.score[other]))
        return self.scored(Poses.best_first(groups), now)[:count]

    def scored(self, poses: Poses, survey: Survey) -> Candidates:
        """The `poses` of that `survey`, which are sorted best first, with their scores and confidences."""
        points = poses.points[:, list(self.model.keypoint_parts)]
        leader = subject_leaders(poses.points, SAME_PLACE_CELLS * poses.cell_px, SHARED_PARTS)
        belief = self._subject_weight(poses.score[leader])
        weight = belief * np.exp((poses.score - poses.score[leader]) / LIMB_SPREAD)
        # A keypoint cannot be likelier than its subject, which keeps the false poses of an empty scene faint.
        confidence = np.repeat(belief[:, None], len(self.skeleton), axis=1)
        for best in np.unique(leader[belief > NEGLIGIBLE_BELIEF]):
            own = leader == best
            chance = chance_right(self.model, survey.level(poses.cell_px[best]), poses[own])
            confidence[own] = np.minimum(chance, belief[best])
        once = np.sort(np.unique(points.reshape(len(points), -1), axis=0, return_index=True)[1])
        return Candidates.of(points[once], confidence=confidence[once], score=weight[once])

    def _subject_weight(self, score: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, (self.model.threshold - score) / SUBJECT_SPREAD))

    def _scales(self, image: Image, still: bool) -> tuple[float, float]:
        """The largest and smallest scale to search. Stills are not enlarged unasked, as in the authors' program."""
        model, (height, width) = self.model, image.shape[:2]
        if model.scales is not None:
            largest, smallest = (scale * (self.options.enlarge or 1) for scale in model.scales)
        elif self.options.enlarge is not None:
            largest, smallest = self.options.enlarge, 0
        else:
            least, most = (side * model.size_px / min(height, width) for side in FRAME_SIDE_IN_SUBJECTS)
            wanted = min(1 if still else np.clip(least, 1, 2), most)
            largest, smallest = 2 ** (round(np.log2(wanted) * model.levels_per_octave) / model.levels_per_octave), 0
        cells = round(height * width * (largest / model.cell_px) ** 2)
        source = f"a {width} × {height} image enlarged {largest:.2g} times (lower `enlarge`)"
        check_limit(source, "HOG cells", cells, LARGEST_LEVEL_CELLS)
        return largest, smallest
