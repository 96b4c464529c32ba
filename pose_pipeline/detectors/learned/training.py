"""Training a learned model from labelled images."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from onnxruntime import InferenceSession

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import libraries_limited_to
from pose_pipeline.detectors.crops.body import Body, looks_alike_mirrored, measure_body
from pose_pipeline.detectors.crops.views import Complexes, Picture, as_complex, as_pairs
from pose_pipeline.detectors.learned.backbone import fetch_weights, quantised_backbone
from pose_pipeline.detectors.learned.examples import Examples, Scene
from pose_pipeline.detectors.learned.finder import Finder
from pose_pipeline.detectors.learned.head import ForwardPass, Weights, new_head
from pose_pipeline.detectors.learned.maps import CLOSE_UP_STRIDE, close_up_gradient, finder_gradient
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.learned.optimiser import Optimiser
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.networks.runtime import open_session

BACKBONE = "timm/resnet18.a1_in1k"
CLOSE_UP_STEPS = 800
FINDER_STEPS = 400
SHARDS = 2  # It is fixed, so that the model does not depend on the number of cores.
CROPS_PER_SHARD = 4
DROPPED_CHANNELS = 0.15
MOST_IMAGES = 1500
IMAGE_MEMORY_BYTES = 2**30

Example = Callable[[np.random.Generator], tuple[Image, Complexes]]


def train(
    labelled: LabelledSet,
    *,
    progress: Progress = silent,
    backbone: str = BACKBONE,
    effort: float = 1.0,
    turns: bool | None = None,
    seed: int = 0,
) -> ModelFile:
    """A model for `labelled`, whose skeleton is a tree. `effort` scales the number of steps.

    `turns` says whether subjects turn freely in the image; by default the labels tell.
    """
    skeleton, rng = labelled.skeleton, np.random.default_rng(seed)
    images = [image for image in labelled.images if len(_subjects(image))]
    if not images:
        raise UserError("the labels hold no subject to learn from")
    poses = np.concatenate([_subjects(image) for image in images])
    pretrained = fetch_weights(backbone)
    body = measure_body(poses, turns)
    body = replace(body, symmetric=looks_alike_mirrored(poses, body, skeleton))
    scenes = _read_scenes(images, body, rng, progress)
    examples = Examples(scenes, body, skeleton.mirrored if body.symmetric else None)
    samples = [_batch(example, 4, rng)[0] for example in (examples.close_up, examples.overview) * 6]
    graph = quantised_backbone(pretrained, samples)
    session = open_session(graph, threads=1)
    train_head = partial(_train_head, session, effort=effort, rng=rng, progress=progress)

    blank = partial(new_head, widths=(64, 32), blocks=(1, 1), bias=np.array([-4.0, 0, 0, 0]), placed=False)
    finder = train_head("Learning to find subjects", blank, examples.overview, finder_gradient, FINDER_STEPS)
    examples.mine_hard_negatives(Finder(session, finder, body, examples.channels))

    blank = partial(new_head, widths=(96, 48, 32), blocks=(2, 1, 0), bias=np.full(len(skeleton) + 1, -5.0), placed=True)
    close_up = train_head("Learning keypoints", blank, examples.close_up, close_up_gradient, CLOSE_UP_STEPS)
    springs = _springs(body.aligned(poses) / CLOSE_UP_STRIDE, skeleton)
    return LearnedModel(skeleton, body, examples.channels, graph, finder, close_up, springs).to_file()


def _subjects(image: LabelledImage) -> Complexes:
    poses = as_complex(image.poses.astype(np.float64))
    return poses[np.isfinite(poses).any(axis=1)]


def _read_scenes(
    images: Sequence[LabelledImage], body: Body, rng: np.random.Generator, progress: Progress
) -> list[Scene]:
    """Load the images at no more than the resolution needed. Past the limits, keep a random sample of them."""
    wanted = np.sort(rng.permutation(len(images))[:MOST_IMAGES])  # Sorted, since videos are read forwards.
    scenes: list[Scene] = []
    held_bytes = 0
    for done, index in enumerate(wanted):
        picture = Picture.in_own_colours(images[index].load())
        held_bytes += picture.forget_finer_than(body.finest_step_px)
        if held_bytes > IMAGE_MEMORY_BYTES:  # Reservoir sampling keeps every image with equal probability.
            if (slot := rng.integers(done + 1)) < len(scenes):
                scenes[slot] = Scene(picture, _subjects(images[index]))
        else:
            scenes.append(Scene(picture, _subjects(images[index])))
        progress("Reading images", done + 1, len(wanted))
    return scenes


def _batch(example: Example, count: int, rng: np.random.Generator) -> tuple[Image, list[Complexes]]:
    crops, truths = zip(*(example(rng) for _ in range(count)), strict=True)
    return np.stack(crops), list(truths)


def _train_head(
    backbone: InferenceSession, activity: str, blank: Callable[..., Weights], example: Example,
    gradient: Callable[[Floats, Any], Floats], steps: int, effort: float, rng: np.random.Generator, progress: Progress,
) -> Weights:  # fmt: skip
    """Train one head. Every step sees new crops, since the backbone costs less than the head's own gradient."""
    sample = backbone.run(None, {"image": _batch(example, 24, rng)[0]})
    weights = blank(sample, rng=rng)
    steps = max(round(steps * effort), 1)
    optimiser = Optimiser(weights, steps)

    def gradients(rng: np.random.Generator) -> Weights:
        def keep(shape: tuple[int, ...]) -> Floats:
            return (rng.random(shape) > DROPPED_CHANNELS) / np.float32(1 - DROPPED_CHANNELS)

        crops, truths = _batch(example, CROPS_PER_SHARD, rng)
        forward = ForwardPass(weights, backbone.run(None, {"image": crops}), keep)
        return forward.gradients(gradient(forward.maps, truths))

    generators = rng.spawn(SHARDS)
    with libraries_limited_to(1), ThreadPoolExecutor(SHARDS) as pool:
        for step in range(steps):
            shards = list(pool.map(gradients, generators))
            totals = (sum(shard[name] for shard in shards) for name in shards[0])
            list(pool.map(optimiser.update, shards[0], totals, repeat(step)))
            progress(activity, step + 1, steps)
    return weights


def _springs(cells: Complexes, skeleton: Skeleton) -> Floats:
    """A Gaussian for each keypoint's offset from its parent, made wider since the maps know much of the shape too."""
    offsets = np.ma.masked_invalid(as_pairs(cells - cells[:, skeleton.parents]))
    rest = offsets.mean(axis=0).filled(0)
    variance = 2 * offsets.var(axis=0).filled(1e3) + 0.04 * (rest**2).sum(axis=1, keepdims=True) + 2
    return np.stack([rest, 0.5 / variance], axis=1)
