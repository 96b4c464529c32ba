"""COCO keypoint annotations of still images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.labels.stills import labelled_stills
from pose_pipeline.formats.poses import coco


def read_coco_labels(path: Path) -> LabelledSet:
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
    return labelled_stills(
        path, skeleton, [(image["file_name"], points[rows[image["id"]]]) for image in document["images"]]
    )


def _names_image_sides(skeleton: Skeleton, points: Floats) -> bool:
    """Whether left and right are the image's. People mostly face the camera, with their left shoulder on the right."""
    if not {"left_shoulder", "right_shoulder"} <= set(skeleton.keypoints):
        return False
    left, right = (points[:, skeleton.keypoints.index(f"{side}_shoulder"), 0] for side in ("left", "right"))
    as_image, as_subject = np.sum(left < right), np.sum(left > right)
    return bool(as_image >= 20 and as_image > 9 * as_subject)
