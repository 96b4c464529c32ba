"""COCO keypoint annotations, with an image for each frame."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from pose_pipeline.formats.export.clip import ORIGINS, ClipPoses


def write_coco(path: Path, clip: ClipPoses) -> None:
    """A filled point is flagged as hidden (1), and the others as visible (2). An image's id is its frame."""
    category = {
        "id": 1,
        "name": "subject",
        "supercategory": "subject",
        "keypoints": clip.skeleton.keypoints,
        "skeleton": [[parent + 1, child + 1] for parent, child in clip.skeleton.edges],
        "sides": clip.skeleton.sides,
    }
    start = json.dumps({"info": {"description": clip.description}, "licenses": [], "categories": [category]})
    with path.open("w", encoding="utf-8") as file:
        file.write(start.removesuffix("}"))
        # pydantic writes numbers several times faster, but only `json` accepts file names that are not UTF-8.
        annotations = (to_json(record, ensure_ascii=True).decode() for record in _annotations(clip))
        for key, records in (("images", map(json.dumps, _images(clip))), ("annotations", annotations)):
            file.write(f',\n"{key}": [')
            file.writelines(f"{',' * (index > 0)}\n{record}" for index, record in enumerate(records))
            file.write("\n]")
        file.write("}\n")


def _images(clip: ClipPoses) -> Iterator[dict[str, Any]]:
    size = dict(zip(("width", "height"), clip.size or (), strict=False))
    is_folder = len(clip.video) == len(clip.time_s) > 1
    for frame, time_s in enumerate(clip.time_s.round(6).tolist()):
        name = f"{clip.name}/{Path(clip.video[frame]).name if is_folder else f'{frame:06}.png'}"
        yield {"id": frame, "frame_id": frame, "time_s": time_s, "file_name": name, **size}


def _annotations(clip: ClipPoses) -> Iterator[dict[str, Any]]:
    count = 0
    for window in clip.windows():
        points = window.points.astype(float).round(4)
        flags = np.where(window.origin < 0, 0, np.where(window.origin == ORIGINS.index("filled"), 1, 2))
        low = np.nanmin(points, axis=1)
        boxes = np.hstack([low, np.nanmax(points, axis=1) - low]).round(4)
        triples = np.dstack([np.nan_to_num(points).astype(object), flags.astype(object)])
        columns = {
            "image_id": window.frame,
            "track_id": window.track,
            "track": np.array(clip.track_names, object)[window.track],
            "keypoints": triples.reshape(len(points), 3 * len(clip.skeleton)),
            "keypoint_scores": window.confidence.astype(float).round(6),
            "num_keypoints": np.count_nonzero(flags, axis=1),
            "score": window.score.astype(float).round(6),
            "bbox": boxes,
            "area": (boxes[:, 2] * boxes[:, 3]).round(2),
        }
        for row in zip(*(column.tolist() for column in columns.values()), strict=True):
            count += 1
            yield {"id": count, "category_id": 1, "iscrowd": 0, **dict(zip(columns, row, strict=True))}
