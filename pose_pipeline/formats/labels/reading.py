"""Images with known poses, from the projects and files of labelling tools."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.formats.labels.coco import read_coco_labels
from pose_pipeline.formats.labels.deeplabcut import project_config, read_deeplabcut_labels
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.formats.labels.plain_csv import LABELS_SUFFIX, read_plain_labels
from pose_pipeline.formats.labels.sleap import read_sleap_labels
from pose_pipeline.formats.poses import deeplabcut, plain_csv, sleap
from pose_pipeline.formats.poses.reading import reporting_errors
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.suffixes import natural_order

_SUPPORTED = "a DeepLabCut project or label file, a SLEAP .slp, COCO keypoints JSON, or videos with .labels.csv files"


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
    for prefix in ("", "labeled-data/*/", "*/"):
        tables = found(f"{prefix}CollectedData*.csv", f"{prefix}CollectedData*.h5")
        tables = [table for table in tables if table.suffix == ".csv" or table.with_suffix(".csv") not in tables]
        if tables:
            scorer = project_config(tables[0]).get("scorer")
            return [table for table in tables if table.stem == f"CollectedData_{scorer}"] or tables
    if plain := found(f"**/*{LABELS_SUFFIX}"):
        return plain
    if len(projects := found("*.slp")) == 1:
        return projects
    if (folder / "labeled-data").is_dir():
        raise UserError(f"{folder}: no frames are labelled yet (there is no CollectedData file in labeled-data)")
    raise UserError(f"{folder}: found no labels here; give {_SUPPORTED}")


def _read_file(path: Path, store: FrameStore) -> LabelledSet:
    with reporting_errors(path, "label"):
        sample = Sample(path)
        if sleap.is_slp(sample):
            return read_sleap_labels(path)
        if deeplabcut.is_table(sample):
            return read_deeplabcut_labels(path)
        if plain_csv.is_plain_csv(sample) or path.name.endswith(LABELS_SUFFIX):
            return read_plain_labels(path, store)
        if sample.text.lstrip().startswith("{"):
            return read_coco_labels(path)
        if path.name == "config.yaml":
            return read_labelled_set(path.parent)
    raise UserError(f"{path}: not a label file, or a damaged one; give {_SUPPORTED}")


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
        indices = [names.index(name) for name in part.skeleton.keypoints]
        for image in part.images:
            poses = np.full((len(image.poses), len(names), 2), np.nan, np.float32)
            poses[:, indices] = image.poses
            images.append(replace(image, poses=poses))
    return LabelledSet(replace(fullest, keypoints=tuple(names)), tuple(images))
