"""COCO keypoints JSON: annotations, and results as COCO's tools and AlphaPose write them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses.frame_numbers import frames_in_names
from pose_pipeline.formats.poses.human_skeletons import coco_skeleton
from pose_pipeline.formats.poses.pose_file import (
    PoseFile,
    check_counts,
    check_names,
    checked_candidates,
    is_placeholder,
)
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.text import read_text

_JSON_BYTES = limits.POSE_FILE_BYTES // 8  # Parsed JSON takes several times its size in memory.


def is_results(sample: Sample) -> bool:
    return sample.text.lstrip().startswith("[") and '"image_id"' in sample.text and '"keypoints"' in sample.text


def is_video_annotations(sample: Sample) -> bool:
    """Whether its images are numbered frames of a video, as in an export, rather than stills for training."""
    return sample.text.lstrip().startswith("{") and all(f'"{key}"' in sample.text for key in ("frame_id", "keypoints"))


def read_json(path: Path) -> Any:
    limits.check_limit(path, "bytes of JSON", path.stat().st_size, _JSON_BYTES)
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON, or cut short: {error.msg}") from None


def read_results(path: Path) -> PoseFile:
    records = read_json(path)
    values = triples(path, [record["keypoints"] for record in records])
    images, image = np.unique([str(record["image_id"]) for record in records], return_inverse=True)
    numbers = frames_in_names(path, images.tolist())
    frame = numbers[image]
    # AlphaPose's `idx` is an identity only if it tracked; if not, it is the same for everyone.
    people = [str(int(np.ravel(record["idx"])[0])) if record.get("idx") is not None else None for record in records]
    if len(set(zip(frame.tolist(), people, strict=True))) < len(records) or set(people) == {"0"}:
        people = [None] * len(records)
    poses = _pose_file(path, coco_skeleton(values.shape[1]), records, values, frame, people)
    return replace(poses, images=dict(zip(numbers.tolist(), images.tolist(), strict=True)))


def read_video_annotations(path: Path) -> PoseFile:
    document = read_json(path)
    skeleton, records, values = annotations(path, document)
    names = {image["id"]: str(image.get("frame_id", image.get("file_name"))) for image in document["images"]}
    frame_of = dict(zip(names, frames_in_names(path, list(names.values())), strict=True))
    frame = np.array([frame_of[record["image_id"]] for record in records], np.int64)
    return _pose_file(path, skeleton, records, values, frame, [None] * len(records))


def annotations(path: Path, document: dict[str, Any]) -> tuple[Skeleton, list[dict[str, Any]], Floats]:
    """The skeleton, the annotations that have keypoints, and their (N, K, 3) x, y and visibility."""
    records = [record for record in document["annotations"] if record.get("keypoints")]
    used = {record.get("category_id") for record in records} - {None}
    categories = [c for c in document["categories"] if c.get("keypoints") and (not used or c["id"] in used)]
    if not categories:
        raise UserError(f"{path}: no category names its keypoints")
    if any(category["keypoints"] != categories[0]["keypoints"] for category in categories):
        raise UserError(f"{path}: its categories have different keypoints; keep one kind of subject in a file")
    names = check_names(path, [str(name) for name in categories[0]["keypoints"]])
    links = np.array(categories[0].get("skeleton") or [], np.int64).reshape(-1, 2)
    links -= links.min(initial=1) > 0  # COCO counts from 1, but some tools count from 0.
    if ((links < 0) | (links >= len(names))).any():
        raise UserError(f"{path}: its skeleton links a keypoint that is not among its {len(names)}")
    image_sides = categories[0].get("sides") == "image"
    skeleton = Skeleton(names, tuple((a, b) for a, b in links.tolist()), sides="image" if image_sides else "subject")
    return skeleton, records, triples(path, [record["keypoints"] for record in records], len(names))


def triples(path: Path, lists: list[Any], keypoint_count: int | None = None) -> Floats:
    """An (N, K, 3) array from flat lists of x, y and a third number."""
    count = keypoint_count or max(len(lists[0]) // 3, 1)
    check_counts(path, len(lists), count)
    for index, values in enumerate(lists):
        if len(values) != 3 * count:
            raise UserError(f"{path}: pose {index + 1} has {len(values)} numbers; {count} keypoints need {3 * count}")
    return np.array(lists, np.float32).reshape(len(lists), count, 3)


def _pose_file(
    path: Path, skeleton: Skeleton, records: list[dict[str, Any]], values: Floats, frame: Ints, people: list[Any]
) -> PoseFile:
    third = values[..., 2]
    # The third number is a confidence, or COCO's flag: 0 for no point, 1 for a hidden one, 2 for a visible one.
    confidence = third
    if np.isin(third, (0, 1, 2)).all():
        stated = [record.get("keypoint_scores") or [record.get("score", 1)] * len(skeleton) for record in records]
        confidence = np.array(stated, np.float32).reshape(third.shape)
    points = np.where(((third > 0) & ~is_placeholder(values[..., :2]))[..., None], values[..., :2], np.nan)
    tracks = [
        record.get("track", record.get("track_id", person)) for record, person in zip(records, people, strict=True)
    ]
    names = {str(track): None for track in tracks if track not in (None, -1)}
    index_of = {name: index for index, name in enumerate(names)}
    identity = [index_of.get(str(track), -1) for track in tracks]
    candidates = checked_candidates(path, points, frame, confidence, identity=identity)
    return PoseFile(skeleton, PoseSeries(path, len(skeleton), [candidates]), tuple(names))
