"""DeepLabCut's tables of labelled images, and the project that they belong to."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.formats.labels.stills import labelled_stills
from pose_pipeline.formats.poses.deeplabcut_table import open_table
from pose_pipeline.formats.text import read_text


def read_deeplabcut_labels(path: Path) -> LabelledSet:
    table, stills = open_table(path), list[tuple[str, Floats]]()
    for rows, values in table.blocks():
        if not isinstance(rows, list) and len(rows):
            raise UserError(
                f"{path}: these are a video's predictions; give the project's folder or a CollectedData file"
            )
        stills += zip(map(str, rows), table.poses(values)[..., :2], strict=True)
    index_of = {name: index for index, name in enumerate(table.skeleton.keypoints)}
    links = [[str(name) for name in link] for link in project_config(path).get("skeleton") or []]
    known = (link for link in links if len(link) == 2 and set(link) <= set(index_of))
    edges = tuple((index_of[parent], index_of[child]) for parent, child in known)
    return labelled_stills(path, replace(table.skeleton, edges=edges), stills)


def project_config(labels: Path) -> dict[str, Any]:
    """The DeepLabCut `config.yaml` that `labels` belongs to; empty if there is none."""
    configs = (folder / "config.yaml" for folder in labels.absolute().parents[:3])
    path = next((config for config in configs if config.is_file()), None)
    try:
        config = yaml.safe_load(read_text(path)) if path else None
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not valid YAML: {error}") from None
    return config if isinstance(config, dict) else {}
