"""SLEAP's `.slp` files. sleap-io decodes only the skeleton."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses.pose_file import PoseFile, check_names, checked_candidates
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.poses.sleap_instances import Instances, read_instances, skeletons_used


@dataclass(frozen=True)
class Project:
    skeleton: Skeleton
    track_names: tuple[str, ...]
    videos: list[dict[str, Any]]
    """SLEAP's description of where each video is."""
    instances: Iterator[Instances]
    """Reads the instances from the open file, in one or more blocks."""


def is_slp(sample: Sample) -> bool:
    return {"metadata", "frames", "instances"} <= sample.hdf5_names


def stored_video(file: Any) -> str | None:
    """The path of the project's video, if it has just one. Of an image that is embedded, that is the project's own."""
    videos = [json.loads(video)["backend"] for video in hdf5.texts(file["videos_json"])]
    return videos[0].get("filename") if len(videos) == 1 and not videos[0].get("dataset") else None


def read_slp(path: Path) -> PoseFile:
    with hdf5.opened(path) as file:
        project = read_project(path, file)
        series, videos, last_frame = PoseSeries(path, len(project.skeleton)), set[int](), -1
        for block in project.instances:
            videos.update(np.unique(block.video).tolist())
            last_frame = int(block.frame.max(initial=last_frame))
            columns = {"identity": block.track, "pinned": block.by_person[:, None]}
            series.add(checked_candidates(path, block.points, block.frame, block.scores, **columns))
    if len(videos) > 1:
        raise UserError(f"{path}: it holds poses of {len(videos)} videos; export a file for each video from SLEAP")
    video = project.videos[videos.pop()] if videos else {}
    shape = None if video.get("dataset") else video.get("shape")  # A package's shape counts only embedded frames.
    frame_count = max(int(shape[0]), last_frame + 1) if shape else None
    size = (int(shape[2]), int(shape[1])) if shape else None
    return PoseFile(project.skeleton, series, project.track_names, frame_count, size, video.get("fps") or None)


def read_project(path: Path, file: Any) -> Project:
    """Read the project in `file`, which is the open HDF5 file at `path`."""
    if "video_crops" in file:
        raise UserError(f"{path}: its poses are measured in a crop of the video; save them uncropped")
    stored = file["metadata"].attrs["json"]
    metadata = json.loads(stored if isinstance(stored, str | bytes) else stored.tobytes())
    skeleton = _skeleton(path, metadata, skeletons_used(file))
    names = [str(json.loads(track)[1]) for track in hdf5.texts(file["tracks_json"])]
    videos = [json.loads(video)["backend"] for video in hdf5.texts(file["videos_json"])]
    return Project(skeleton, distinct_names(names), videos, read_instances(path, file, len(skeleton), len(names)))


def distinct_names(names: list[str]) -> tuple[str, ...]:
    """SLEAP lets two tracks share a name. The later one gets its index as a suffix, so that they stay distinct."""
    distinct: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in distinct or not name:
            name = f"{name or 'track'}_{index}"
        distinct[name] = None
    return tuple(distinct)


def _skeleton(path: Path, metadata: dict[str, Any], used: list[int]) -> Skeleton:
    from sleap_io.io.skeleton import SkeletonSLPDecoder

    limits.check_limit(path, "keypoints", len(metadata["nodes"]), limits.KEYPOINTS * len(metadata["skeletons"]))
    skeletons = SkeletonSLPDecoder().decode(metadata, [node["name"] for node in metadata["nodes"]])
    if not skeletons:
        raise UserError(f"{path}: the file has no skeleton")
    chosen = skeletons[used[0] if used else 0]
    if any(skeletons[other].node_names != chosen.node_names for other in used):
        raise UserError(f"{path}: its poses have {len(used)} different skeletons; keep one in a file")
    return Skeleton(
        check_names(path, chosen.node_names),
        tuple(map(tuple, chosen.edge_inds)),
        tuple(sorted((min(pair), max(pair)) for pair in chosen.symmetry_inds)),
        "image" if (metadata.get("provenance") or {}).get("sides") == "image" else "subject",
    )
