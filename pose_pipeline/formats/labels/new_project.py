"""Picked frames as a project that DeepLabCut's or SLEAP's labelling tool opens."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from PIL import Image as Pillow

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses import pandas_hdf5
from pose_pipeline.formats.poses.deeplabcut_table import header_levels

_SCORER = "labeller"


@dataclass(frozen=True)
class PickedFrame:
    video: Path
    frame: int
    image: Image
    poses: Floats | None = None
    """(subjects, K, 2) a model's guesses. They are saved as predictions to correct, never as labels."""


@dataclass(frozen=True)
class _Still:
    path: Path
    size: tuple[int, int]
    poses: Floats


def write_labelling_project(
    folder: Path,
    frames: Iterable[PickedFrame],
    skeleton: Skeleton,
    tool: Literal["deeplabcut", "sleap"] = "deeplabcut",
    subjects: int = 1,
) -> Path:
    """Fill a new or empty `folder`, and return the file to open in the `tool`.

    DeepLabCut must know how many `subjects` a frame can hold; it is raised to the most that were guessed.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: already exists and may hold labels; choose a new folder")
    folder = folder.absolute()
    stills: dict[Path, list[_Still]] = {}
    names: dict[Path, str] = {}
    for picked in frames:
        if picked.video not in names:
            name = picked.video.stem
            while name.casefold() in map(str.casefold, names.values()):
                name += f"_{len(names)}"
            names[picked.video] = name
        path = folder / "labeled-data" / names[picked.video] / f"img{picked.frame:06}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Pillow.fromarray(picked.image).save(path, compress_level=1)
        poses = np.empty((0, len(skeleton), 2)) if picked.poses is None else picked.poses
        stills.setdefault(picked.video, []).append(_Still(path, picked.image.shape[1::-1], poses))
    if not stills:
        raise UserError(f"{folder}: there are no frames to label")
    for of_video in stills.values():
        of_video.sort(key=lambda still: still.path)
    if tool == "sleap":
        return _write_sleap(folder, stills.values(), skeleton)
    return _write_deeplabcut(folder, stills, skeleton, subjects)


def _write_sleap(folder: Path, videos: Iterable[list[_Still]], skeleton: Skeleton) -> Path:
    import sleap_io as sio

    from pose_pipeline.formats.export.sleap import to_sleap_skeleton

    nodes = to_sleap_skeleton(skeleton)
    labels = sio.Labels(skeletons=[nodes])
    for stills in videos:
        video = sio.Video.from_filename([str(still.path) for still in stills])
        labels.videos.append(video)
        for index, still in enumerate(stills):
            labels.suggestions.append(sio.SuggestionFrame(video, index))
            scores = np.ones(len(skeleton))
            if guesses := [sio.PredictedInstance.from_numpy(pose, nodes, scores, 1.0) for pose in still.poses]:
                labels.append(sio.LabeledFrame(video, index, guesses))
    sio.save_slp(labels, str(folder / "labels.slp"), verbose=False)
    return folder / "labels.slp"


def _write_deeplabcut(folder: Path, stills: dict[Path, list[_Still]], skeleton: Skeleton, subjects: int) -> Path:
    subjects = max(subjects, *(len(still.poses) for of_video in stills.values() for still in of_video))
    individuals = [f"individual{number + 1}" for number in range(subjects)] if subjects > 1 else []
    keypoints = list(skeleton.keypoints)
    video_sets = {}
    for video, of_video in stills.items():
        # DeepLabCut finds a video's frames by its stem, so a video whose stem was taken goes by its folder's name.
        listed = video.absolute().with_name(of_video[0].path.parent.name + (video.suffix or ".mp4"))
        video_sets[str(listed)] = {"crop": "0, {}, 0, {}".format(*of_video[0].size)}
        if any(len(still.poses) for still in of_video):
            _write_guesses(folder, of_video, individuals, keypoints)
    parts = (
        {"individuals": individuals, "uniquebodyparts": [], "multianimalbodyparts": keypoints, "bodyparts": "MULTI!"}
        if individuals
        else {"bodyparts": keypoints}
    )
    config = {
        "Task": folder.name,
        "scorer": _SCORER,
        "date": f"{date.today():%b%d}",
        "multianimalproject": bool(individuals),
        "identity": False,
        "project_path": str(folder),
        "engine": "pytorch",
        "video_sets": video_sets,
        **parts,
        "skeleton": [[keypoints[parent], keypoints[child]] for parent, child in skeleton.edges],
        **yaml.safe_load(_DEEPLABCUT_DEFAULTS),
    }
    (folder / "videos").mkdir()
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")
    return folder / "config.yaml"


def _write_guesses(folder: Path, stills: list[_Still], individuals: list[str], keypoints: list[str]) -> None:
    values = np.full((len(stills), max(len(individuals), 1), len(keypoints), 3), np.nan)
    for row, still in zip(values, stills, strict=True):
        row[: len(still.poses), :, :2], row[: len(still.poses), :, 2] = still.poses, 1
    levels = header_levels(_SCORER, individuals, keypoints)
    pandas_hdf5.write_frame(
        stills[0].path.with_name("machinelabels-iter0.h5"),
        values.reshape(len(stills), -1),
        [still.path.relative_to(folder).parts for still in stills],
        list(product(*levels.values())),
        list(levels),
    )


_DEEPLABCUT_DEFAULTS = """
{start: 0, stop: 1, numframes2pick: 20, skeleton_color: black, pcutoff: 0.6, dotsize: 8, alphavalue: 0.7,
 colormap: rainbow, TrainingFraction: [0.95], iteration: 0, default_net_type: resnet_50, default_augmenter: default,
 default_track_method: ellipse, snapshotindex: -1, detector_snapshotindex: -1, batch_size: 8, detector_batch_size: 1,
 cropping: false, x1: 0, x2: 640, y1: 0, y2: 480, corner2move2: [50, 50], move2corner: true}
"""
