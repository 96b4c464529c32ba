"""Training a HOG model: each filter alone, then all weights together, with latent poses and hard negatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.core.threads import libraries_limited_to
from pose_pipeline.detectors.crops.body import measure_body
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.hog.training.backgrounds import gather_backgrounds, sample_patches
from pose_pipeline.detectors.hog.training.constraints import false_poses, right_pose, wrong_pose
from pose_pipeline.detectors.hog.training.examples import Example, augment, cut_out
from pose_pipeline.detectors.hog.training.layout import Layout, Types
from pose_pipeline.detectors.hog.training.linear import PATCH_SIZE, Level, LinearModel, blank_model, fit_part_filter
from pose_pipeline.detectors.model_file import ModelFile


@dataclass(frozen=True)
class Recipe:
    examples: int = 2000
    """The number of mirrored and rotated copies of the labelled subjects, drawn anew for each round."""
    backgrounds: int = 300
    """The number of images searched for hard negatives in each round."""
    rounds: int = 3
    types: int = 6
    """The number of types of each part. It is doubled where subjects face every way."""
    positive_cost: float = 4.0
    """The SVM's cost for positives. It is divided among the examples, as `ranking_cost` is."""
    ranking_cost: float = 1.0
    negative_cost: float = 0.004


def train(
    labelled: LabelledSet,
    *,
    negatives: Sequence[Callable[[], Image]] = (),
    progress: Progress = silent,
    recipe: Recipe | None = None,
) -> ModelFile:
    """A model of the labelled subjects. Without `negatives`, false poses are sought in the labelled images."""
    with libraries_limited_to(1):  # The matrix products are too small to gain from threads.
        return _Trainer(labelled, negatives, progress, recipe or Recipe()).run().to_file()


class _Trainer:
    def __init__(
        self, labelled: LabelledSet, negatives: Sequence[Callable[[], Image]], progress: Progress, recipe: Recipe
    ) -> None:
        self.recipe, self.progress, self.rng = recipe, progress, np.random.default_rng(0)
        images = [labelled.images[index] for index in self.rng.permutation(len(labelled.images))[: recipe.examples]]
        poses = np.concatenate([image.poses for image in images])
        poses = poses[np.isfinite(poses).any(axis=(1, 2))]
        self.layout = layout = Layout.of(labelled.skeleton, poses)
        cell_px, scales = layout.pyramid(poses)
        turns = measure_body(poses @ [1, 1j]).turns
        type_count, degrees = (2 * recipe.types, 180) if turns else (recipe.types, 15)

        cutouts = cut_out(images, layout, cell_px, progress)
        count = min(recipe.examples, 50 * len(cutouts))
        self.new_examples = partial(augment, cutouts, layout, count, degrees, self.rng)
        self.examples = self.new_examples()
        cells = np.array([layout.parts(example.keypoints) / example.source.cell_px for example in self.examples])
        self.types = Types.cluster(layout, cells, type_count, self.rng)

        self.backgrounds = gather_backgrounds(negatives, images, layout, turns)
        blank = blank_model(layout, self.types, cell_px, scales)
        self.clutter_patches = sample_patches(self.backgrounds, blank, self.rng)
        self.linear = LinearModel(blank, self.types, self.clutter_patches)

    def run(self) -> HogModel:
        model = self.linear.model(self.separate_filters())
        for number in range(self.recipe.rounds):
            stage, first = f"Round {number + 1} of {self.recipe.rounds}", number == 0
            self.linear.svm.forget_positives()
            subject_scores = self.fit_labels(model, first, stage)
            clutter_scores = self.mine_negatives(model if first else None, stage)
            self.linear.svm.solve(gap=0.02)
            model, self.examples = self.linear.model(), self.new_examples()
        # A false pose in a still scene lasts all through a video, so the threshold clears nearly all clutter.
        usual, worst = np.percentile(clutter_scores[len(clutter_scores) // 2 :], [75, 98])
        return replace(model, threshold=float(max(worst + 0.2, usual + (np.median(subject_scores) - usual) / 4)))

    def separate_filters(self) -> Floats:
        """(P, T, D) an SVM for each part and type: its patches at the labels, against patches of clutter."""
        model, (parts, types) = self.linear.model(), self.types.anchors.shape[:2]
        patches = []
        for example in self.examples[: 80 * types]:
            (level,) = _levels(model, example)
            cells = np.rint(np.nan_to_num(level.maps.to_cells(self.layout.parts(example.keypoints)))).astype(int)
            patches.append(self.linear.coded(level.patches(np.clip(cells, 0, level.maps.size - 1))))
        labelled, clutter = np.array(patches), self.linear.coded(self.clutter_patches[:1500])
        filters = np.zeros((parts, types, PATCH_SIZE), np.float32)
        for part, kind in np.ndindex(parts, types):
            self.progress("Training each part's filters", part, parts)
            own = labelled[self.types.of_example[: len(labelled), part] == kind, part]
            filters[part, kind] = fit_part_filter(own, clutter) / np.sqrt(parts)
        return filters

    def fit_labels(self, model: HogModel, first: bool, stage: str) -> list[float]:
        """Each example's right pose must score 1, and outscore its wrong poses. Returns the right poses' scores.

        In the `first` round parts keep their clusters' types. After that their types and scale are latent too.
        """
        linear, scores = self.linear, []
        for index, example in enumerate(self.examples):
            self.progress(f"{stage}: fitting the labels", index, len(self.examples))
            levels, parts = _levels(model, example, either_side=0 if first else 1), self.layout.parts(example.keypoints)
            pose = right_pose(model.tree, levels, parts, self.types.of_example[index] if first else None)
            right = linear.features(pose, levels)
            linear.svm.add(right, None, 1, self.recipe.positive_cost / len(self.examples))
            scores.append(pose.score[0])
            if first:
                continue
            for level in (levels[len(levels) // 2], *_levels(model, example, octaves=self.rng.uniform(-0.5, 0.5))):
                pose, loss = wrong_pose(model.tree, level, parts, example.source.cell_px)
                if loss > 0:
                    wrong = linear.features(pose, [level])
                    linear.svm.add(right, wrong, loss, self.recipe.ranking_cost / len(self.examples))
        return scores

    def mine_negatives(self, first_model: HogModel | None, stage: str) -> list[float]:
        """Every false pose must score under -1. Returns each image's best, from before the SVM learned of it.

        The SVM is solved again whenever the new violations come to a tenth of its objective. Until it has negatives,
        the `first_model` finds them, though its scores have no meaningful zero.
        """
        svm, cost, best = self.linear.svm, self.recipe.negative_cost, []
        objective, floor = (0.0, -np.inf) if first_model else (svm.solve(), -1)
        model, violation = first_model or self.linear.model(), 0.0
        order = np.resize(self.rng.permutation(len(self.backgrounds)), self.recipe.backgrounds)
        for done, index in enumerate(order):
            self.progress(f"{stage}: seeking false poses", done, len(order))
            levels = self.backgrounds[index].levels(model, self.rng)
            poses = false_poses(model.tree, levels, self.backgrounds[index].parts, floor)
            best.append(poses.score.max(initial=-1))
            if len(poses):
                svm.add(None, self.linear.features(poses, levels), 1, cost)
                violation += cost * np.abs(poses.score + 1).sum()
            if violation > 0.1 * objective:
                objective, violation, floor = svm.solve(), 0.0, -1
                model = self.linear.model()
        return best


def _levels(model: HogModel, example: Example, either_side: int = 0, octaves: float = 0) -> list[Level]:
    """The example at its own scale, or `octaves` from it, with its neighbouring levels."""
    scale, step = 2**octaves * model.cell_px / example.source.cell_px, 2 ** (either_side / model.levels_per_octave)
    return Level.all_of(model, example.image(), scale * step, scale / step)
