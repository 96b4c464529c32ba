"""The frames that a person labelled in a SLEAP project, with their images."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.formats.labels.media_paths import locate, require
from pose_pipeline.formats.poses.reading import reporting_errors
from pose_pipeline.formats.poses.sleap import read_project
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES
from pose_pipeline.formats.video.ffmpeg import seeking
from pose_pipeline.formats.video.frame import check_frame_size, to_8_bits, white_level
from pose_pipeline.formats.video.images import decode_image, read_image

_FrameSource = Callable[[int], tuple[str, Callable[[], Image]]]
"""Gives a frame's name and a function that loads its image."""


def read_sleap_labels(path: Path) -> LabelledSet:
    with hdf5.opened(path) as file:
        project = read_project(path, file)
        placed, instance_count = defaultdict(list), 0
        for block in project.instances:
            instance_count += len(block.points)
            for row in np.flatnonzero(block.by_person & np.isfinite(block.points).any(axis=(1, 2))):
                placed[int(block.video[row]), int(block.frame[row])].append(block.points[row].copy())
    if instance_count and not placed:
        raise UserError(f"{path}: it holds only predictions; training needs poses that a person placed or accepted")
    store = FrameStore()
    images = []
    for index, frames in groupby(sorted(placed), key=itemgetter(0)):
        group, source = _source(path, project.videos[index], store, is_only_video=len(project.videos) == 1)
        for _, frame in frames:
            name, load = source(frame)
            images.append(LabelledImage(name, group, np.stack(placed[index, frame]), load))
    return LabelledSet(project.skeleton, tuple(images))


def _source(path: Path, video: dict[str, Any], store: FrameStore, is_only_video: bool) -> tuple[str, _FrameSource]:
    """A name for one of the project's videos, and where its frames come from."""
    if video.get("dataset"):
        with hdf5.opened(path) as file:
            holder = path if video["dataset"] in file else require(path, video["filename"])
        return video["dataset"], _embedded_source(holder, video["dataset"])
    if stills := video.get("filenames"):
        folder = PureWindowsPath(stills[0]).parent.name
        return folder, lambda frame: (
            f"{folder}/{PureWindowsPath(stills[frame]).name}",
            partial(read_image, require(path, stills[frame])),
        )
    beside = [other for other in path.parent.iterdir() if other.suffix.lower() in VIDEO_SUFFIXES]
    renamed = beside[0] if is_only_video and len(beside) == 1 else None
    found = locate(path, video["filename"]) or renamed or require(path, video["filename"])
    place_of = int if found.is_dir() or found.suffix.lower() == ".seq" else seeking(found)  # As SLEAP showed them.
    return str(found), lambda frame: (f"{found.name} frame {frame}", store.loader(found, place_of(frame)))


def _embedded_source(path: Path, dataset: str) -> _FrameSource:
    with hdf5.opened(path) as file:
        group = file[dataset].parent
        numbers = hdf5.read(group["frame_numbers"]).tolist() if "frame_numbers" in group else range(len(file[dataset]))
    index_of = {frame: index for index, frame in enumerate(numbers)}

    def source(frame: int) -> tuple[str, Callable[[], Image]]:
        if frame not in index_of:
            raise UserError(f"{path}: frame {frame} of {dataset} is labelled, but its image is not in the package")
        return f"{group_name} frame {frame}", partial(_embedded_image, path, dataset, index_of[frame])

    group_name = dataset.partition("/")[0]
    return source


def _embedded_image(path: Path, dataset: str, index: int) -> Image:
    with reporting_errors(path, "SLEAP"), hdf5.opened(path) as file:
        stored = file[dataset]
        if stored.ndim == 4:
            check_frame_size(path, *stored.shape[1:3])
            pixels = np.asarray(stored[index])
            pixels = pixels if pixels.dtype == np.uint8 else to_8_bits(pixels, white_level([pixels]))
        else:
            pixels = decode_image(stored[index].tobytes(), f"{path}, image {index} of {dataset}")
            # "BGR" means that RGB was handed to OpenCV's encoder, which swapped the channels.
            if pixels.ndim == 3 and hdf5.text(stored.attrs.get("channel_order", "BGR")) == "BGR":
                pixels = pixels[..., ::-1]
    pixels = np.atleast_3d(pixels)[..., :3]
    return np.repeat(pixels, 3 // pixels.shape[2], axis=2)
