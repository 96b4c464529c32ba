"""A folder with a JSON file for each frame, as OpenPose, Pose2Sim and Sports2D write."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses.coco import read_json, triples
from pose_pipeline.formats.poses.human_skeletons import openpose_skeleton
from pose_pipeline.formats.poses.pose_file import PoseFile, checked_candidates
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES

_FRAME_FILE = re.compile(r"(?!\.)(?P<video>.*?)(?P<frame>[0-9]+)(?:_keypoints)?\.json")
_EXTRAS = {"hand_left": "left_hand", "hand_right": "right_hand", "face": "face"}


def is_openpose_folder(sample: Sample) -> bool:
    """A folder that also holds a video does not count, since it is a folder of recordings."""
    files = list(sample.path.iterdir()) if sample.path.is_dir() else []
    has_video = any(file.suffix.lower() in VIDEO_SUFFIXES for file in files)
    first = next((file for file in files if _FRAME_FILE.fullmatch(file.name)), None)
    return not has_video and bool(first and (first.stem.endswith("_keypoints") or '"people"' in Sample(first).text))


def read_openpose(folder: Path) -> PoseFile:
    names = [name for file in sorted(folder.iterdir()) if (name := _FRAME_FILE.fullmatch(file.name))]
    if len(videos := sorted({name["video"] for name in names})) > 1:
        raise UserError(f"{folder}: it mixes the files of {videos[0]}… and {videos[1]}…; give each video a folder")
    frames: list[int] = []
    identities: list[int] = []
    parts: dict[str, list[Any]] = {part: [] for part in ("pose", *_EXTRAS)}
    for name in names:
        for person in read_json(folder / name.string)["people"]:
            if not any(person.values()):  # Pose2Sim keeps the place of a person who is not there.
                continue
            frames.append(int(name["frame"]))
            identities.append(int(np.ravel(person.get("person_id", -1))[0]))
            for part, lists in parts.items():
                flat = person.get(f"{part}_keypoints_2d") or person.get(f"{part}_keypoints") or []
                lists.append(np.array(flat, np.float32))
    values = [triples(folder, parts["pose"], max(map(len, parts["pose"]), default=0) // 3 or 25)]
    skeleton = openpose_skeleton(np.where(values[0][..., 2:] > 0, values[0][..., :2], np.nan))
    for part, prefix in _EXTRAS.items():
        if length := max(map(len, parts[part]), default=0):
            values.append(triples(folder, [flat if len(flat) else np.zeros(length) for flat in parts[part]]))
            keypoints = (*skeleton.keypoints, *(f"{prefix}_{point}" for point in range(length // 3)))
            skeleton = Skeleton(keypoints, skeleton.edges, skeleton.mirror_pairs)
    joined = np.concatenate(values, axis=1)
    points = np.where(joined[..., 2:] > 0, joined[..., :2], np.nan)
    tracks = np.unique([person for person in identities if person >= 0])
    identity = np.where(np.less(identities, 0), -1, np.searchsorted(tracks, identities))
    candidates = checked_candidates(folder, points, np.array(frames, np.int64), joined[..., 2], identity=identity)
    series = PoseSeries(folder, len(skeleton), [candidates])
    return PoseFile(skeleton, series, tuple(map(str, tracks)), max(int(name["frame"]) for name in names) + 1)
