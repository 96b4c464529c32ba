"""Labels of images that each have a file."""

from functools import partial
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.labels.media_paths import require
from pose_pipeline.formats.video.images import read_image


def labelled_stills(path: Path, skeleton: Skeleton, stills: list[tuple[str, Floats]]) -> LabelledSet:
    """`stills` holds each image's recorded path and (subjects, K, 2) poses. Unlabelled images are left out."""
    images = []
    for name, poses in stills:
        if (labelled := np.isfinite(poses).any(axis=(1, 2))).any():
            file = require(path, name)
            images.append(LabelledImage(name, str(file.parent), poses[labelled], partial(read_image, file)))
    return LabelledSet(skeleton, tuple(images))
