"""Faces, mice and flies, with the candidates of cascades trained here."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.papers.cache import cached, numbered
from benchmarks.papers.recording import Recording
from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.detectors.cascade.detector import MERGE_RADIUS, load
from pose_pipeline.detectors.cascade.training import as_ellipses, train
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.paths import DATA

FLIES = DATA / "animals/flies-pair-courtship"
FOLDS = 4
FLY_STRIDE = 10


def faces(split: str) -> Recording:
    """The `train` split is the last 80 training faces, unseen by a cascade trained on the others."""
    taught = read_labelled_set(DATA / "people/faces-lfpw/train.json")
    if split == "train":
        taught, unseen = replace(taught, images=taught.images[:-80]), taught.images[-80:]
    else:
        unseen = read_labelled_set(DATA / "people/faces-lfpw/test.json").images
    found = cached(f"faces-{split}", lambda: {"sip": numbered(_detect(taught, (each.load() for each in unseen)))})
    return Recording("faces", taught.skeleton, _truth(unseen), **found, radius=MERGE_RADIUS)


def mice() -> Recording:
    """Each run of consecutive stills is detected by a cascade trained on the other runs."""
    stills = read_labelled_set(DATA / "animals/mouse-openfield")
    labelled = as_ellipses(stills, ("snout", "tailbase", "leftear", "rightear"))

    def folds() -> Iterable[Candidates]:
        for fold in np.array_split(np.arange(len(labelled.images)), FOLDS):
            before, unseen, after = np.split(np.array(labelled.images), [fold[0], fold[-1] + 1])
            yield from _detect(replace(labelled, images=(*before, *after)), (each.load() for each in unseen))

    found = cached("mice", lambda: {"sip": numbered(folds())})
    return Recording("mice", labelled.skeleton, _truth(labelled.images), **found, radius=MERGE_RADIUS)


def flies(split: str) -> Recording:
    """The first half teaches and the second tests. The `train` split divides the first half in the same way."""
    video, reference, store = FLIES / "fly_clip.mp4", read_poses(FLIES / "demo-flies13-preds.slp"), FrameStore()
    start, stop = (450, 675) if split == "train" else (675, 1350)
    poses = reference.candidates
    images = [
        LabelledImage(str(t), "flies", poses.between(t, t + 1).points, store.loader(video, t)) for t in range(stop)
    ]
    labelled = as_ellipses(LabelledSet(reference.skeleton, tuple(images)), ("head", "abdomen", "eyeL", "eyeR"))
    taught = replace(labelled, images=labelled.images[:start:FLY_STRIDE])
    greys = partial(_greys, start, stop)
    found = cached(f"flies-{split}", lambda: {"sip": numbered(_detect(taught, greys()))})
    return Recording("flies", labelled.skeleton, _truth(labelled.images[start:]), **found, flow=optical_flow(greys()))


def _greys(start: int, stop: int) -> Iterable[Image]:
    return (frame.grey() for frame in islice(read_frames(FLIES / "fly_clip.mp4"), start, stop))


def _detect(taught: LabelledSet, images: Iterable[Image]) -> Iterable[Candidates]:
    return load(train(taught), DetectorOptions()).detect_video(images, NO_FLOW)


def _truth(images: Sequence[LabelledImage]) -> Candidates:
    return numbered(Candidates.of(image.poses) for image in images)
