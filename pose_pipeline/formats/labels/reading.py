"""Images with known poses, from the projects and files of labelling tools."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.decoders.images import read_image
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.formats.labels.locating import require
from pose_pipeline.formats.labels.sleap import read_sleap_labels
from pose_pipeline.formats.poses import coco, deeplabcut, plain_csv, sleap
from pose_pipeline.formats.poses.deeplabcut_table import open_table
from pose_pipeline.formats.poses.reading import reading
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES, natural_order, numbered_images
from pose_pipeline.formats.text import read_text

_LABELS_SUFFIX = "labels.csv"
_KINDS = "a DeepLabCut project or label file, a SLEAP .slp, COCO keypoints JSON, or videos with .labels.csv files"


def read_labelled_set(path: Path) -> LabelledSet:
    """The images that have at least one labelled point. Each loads as RGB, and a video is decoded only once.

    The skeleton has only the links and mirror pairs that the files state.
    """
    store = FrameStore()
    files = _label_files(path) if path.is_dir() else [path]
    labelled = _merged(path, [_read_file(file, store) for file in files])
    if not labelled.images:
        raise UserError(f"{path}: no image has a labelled point")
    return labelled


def _label_files(folder: Path) -> list[Path]:
    def found(*patterns: str) -> list[Path]:
        paths = (path for pattern in patterns for path in folder.glob(pattern) if not path.name.startswith("."))
        return sorted(paths, key=lambda path: natural_order(str(path)))

    # DeepLabCut saves each table twice. The CSV is the one that a person can have edited.
    for place in ("", "labeled-data/*/", "*/"):
        tables = found(f"{place}CollectedData*.csv", f"{place}CollectedData*.h5")
        tables = [table for table in tables if table.suffix == ".csv" or table.with_suffix(".csv") not in tables]
        if tables:
            scorer = _project_config(tables[0]).get("scorer")
            return [table for table in tables if table.stem == f"CollectedData_{scorer}"] or tables
    if plain := found(f"**/*{_LABELS_SUFFIX}"):
        return plain
    if len(projects := found("*.slp")) == 1:
        return projects
    if (folder / "labeled-data").is_dir():
        raise UserError(f"{folder}: no frames are labelled yet (there is no CollectedData file in labeled-data)")
    raise UserError(f"{folder}: found no labels here; give {_KINDS}")


def _read_file(path: Path, store: FrameStore) -> LabelledSet:
    with reading(path, "label"):
        sample = Sample(path)
        if sleap.is_slp(sample):
            return read_sleap_labels(path)
        if deeplabcut.is_table(sample):
            return _read_deeplabcut(path)
        if plain_csv.is_plain_csv(sample) or path.name.endswith(_LABELS_SUFFIX):
            return _read_plain(path, store)
        if sample.text.lstrip().startswith("{"):
            return _read_coco(path)
        if path.name == "config.yaml":
            return read_labelled_set(path.parent)
    raise UserError(f"{path}: not a label file, or a damaged one; give {_KINDS}")


def _read_deeplabcut(path: Path) -> LabelledSet:
    table, stills = open_table(path), list[tuple[str, Floats]]()
    for rows, values in table.blocks():
        if not isinstance(rows, list) and len(rows):
            raise UserError(
                f"{path}: these are a video's predictions; give the project's folder or a CollectedData file"
            )
        stills += zip(map(str, rows), table.poses(values)[..., :2], strict=True)
    index = {name: place for place, name in enumerate(table.skeleton.keypoints)}
    links = [[str(name) for name in link] for link in _project_config(path).get("skeleton") or []]
    edges = tuple((index[link[0]], index[link[1]]) for link in links if len(link) == 2 and set(link) <= set(index))
    return _of_stills(path, replace(table.skeleton, edges=edges), stills)


def _project_config(labels: Path) -> dict[str, Any]:
    """The DeepLabCut `config.yaml` that `labels` belongs to; empty if there is none."""
    configs = (folder / "config.yaml" for folder in labels.absolute().parents[:3])
    path = next((config for config in configs if config.is_file()), None)
    try:
        config = yaml.safe_load(read_text(path)) if path else None
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {error}") from None
    return config if isinstance(config, dict) else {}


def _read_coco(path: Path) -> LabelledSet:
    document = coco.read_json(path)
    skeleton, records, values = coco.annotations(path, document)
    points = np.where(values[..., 2:] > 0, values[..., :2], np.nan)
    rows: dict[Any, list[int]] = {image["id"]: [] for image in document["images"]}
    for row, record in enumerate(records):
        if record["image_id"] not in rows:
            raise UserError(f"{path}: an annotation is of image {record['image_id']}, which is not among its images")
        rows[record["image_id"]].append(row)
    if _names_image_sides(skeleton, points):
        skeleton = replace(skeleton, sides="image")
    return _of_stills(path, skeleton, [(image["file_name"], points[rows[image["id"]]]) for image in document["images"]])


def _names_image_sides(skeleton: Skeleton, points: Floats) -> bool:
    """COCO cannot say so, but it shows: the left shoulder of someone who faces the camera is on the image's right."""
    if not {"left_shoulder", "right_shoulder"} <= set(skeleton.keypoints):
        return False
    left, right = (points[:, skeleton.keypoints.index(f"{side}_shoulder"), 0] for side in ("left", "right"))
    as_image, as_subject = np.sum(left < right), np.sum(left > right)
    return bool(as_image >= 20 and as_image > 9 * as_subject)


def _of_stills(path: Path, skeleton: Skeleton, stills: list[tuple[str, Floats]]) -> LabelledSet:
    images = []
    for name, poses in stills:
        if (labelled := np.isfinite(poses).any(axis=(1, 2))).any():
            file = require(path, name)
            images.append(LabelledImage(name, str(file.parent), poses[labelled], partial(read_image, file)))
    return LabelledSet(skeleton, tuple(images))


def _read_plain(path: Path, store: FrameStore) -> LabelledSet:
    labels, video = plain_csv.read_plain_csv(path), _recording_of(path)
    frames, starts = np.unique(labels.candidates.frame, return_index=True)
    images = (
        LabelledImage(f"{video.name} frame {frame}", str(video), poses, store.loader(video, frame))
        for frame, poses in zip(frames.tolist(), np.split(labels.candidates.points, starts)[1:], strict=True)
    )
    return LabelledSet(labels.skeleton, tuple(images))


def _recording_of(labels: Path) -> Path:
    """`a.labels.csv` labels `a.mp4` or the images in `a/`. A bare `labels.csv` labels the one recording beside it."""
    name = labels.name.removesuffix(_LABELS_SUFFIX).removesuffix(".csv").rstrip("._")
    named = [path for path in labels.parent.iterdir() if not name or name in (path.stem, path.name)]
    recordings = [path for path in named if path.suffix.lower() in VIDEO_SUFFIXES or numbered_images(path)]
    if len(recordings) != 1:
        raise UserError(f"{labels}: needs one recording of the same name beside it, and there are {len(recordings)}")
    return recordings[0]


def _merged(source: Path, parts: list[LabelledSet]) -> LabelledSet:
    """One set with every file's keypoints, matched by name. A file may leave out one that it never shows."""
    if len(parts) == 1:
        return parts[0]

    fullest = max((part.skeleton for part in parts), key=len)
    names = list(dict.fromkeys([*fullest.keypoints, *(name for part in parts for name in part.skeleton.keypoints)]))

    images = []
    for part in parts:
        if set(part.skeleton.keypoints).isdisjoint(fullest.keypoints):
            raise UserError(f"{source}: its label files name different keypoints; keep one kind of subject together")
        places = [names.index(name) for name in part.skeleton.keypoints]
        for image in part.images:
            poses = np.full((len(image.poses), len(names), 2), np.nan, np.float32)
            poses[:, places] = image.poses
            images.append(replace(image, poses=poses))
    return LabelledSet(replace(fullest, keypoints=tuple(names)), tuple(images))
