"""SLEAP's `.slp` files. sleap-io decodes the skeleton; poses are read as columns, without an object for each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.pose_file import PoseFile, check_counts, check_names, checked_candidates
from pose_pipeline.formats.sample import Sample

_BY_PERSON = 0  # an instance's type; 1 is a prediction


@dataclass(frozen=True)
class Project:
    """A file's N instances, without the predictions that a person has replaced."""

    skeleton: Skeleton
    track_names: tuple[str, ...]
    videos: list[dict[str, Any]]
    """SLEAP's description of where each video is."""
    video: Ints
    frame: Ints
    track: Ints
    by_person: Bools
    points: Floats
    """(N, K, 2); NaN where hidden."""
    scores: Floats
    """(N, K); NaN for a person's points."""


def is_slp(sample: Sample) -> bool:
    return {"metadata", "frames", "instances"} <= sample.hdf5_names


def read_slp(path: Path) -> PoseFile:
    project = read_project(path)
    videos = np.unique(project.video)
    if len(videos) > 1:
        raise UserError(f"{path}: it holds poses of {len(videos)} videos; export a file for each video from SLEAP")
    candidates = checked_candidates(
        path, project.points, project.frame, project.scores, identity=project.track, pinned=project.by_person[:, None]
    )
    video = project.videos[videos[0]] if len(videos) else {}
    shape = None if video.get("dataset") else video.get("shape")  # a package's shape counts only its embedded frames
    frame_count = max(int(shape[0]), int(project.frame.max()) + 1) if shape else None
    size = (int(shape[2]), int(shape[1])) if shape else None
    return PoseFile(project.skeleton, candidates, project.track_names, frame_count, size, video.get("fps") or None)


def read_project(path: Path) -> Project:
    with hdf5.opened(path) as file:
        if "video_crops" in file:
            raise UserError(f"{path}: its poses are measured in a crop of the video; save them uncropped")
        stored = file["metadata"].attrs["json"]
        metadata = json.loads(stored if isinstance(stored, str | bytes) else stored.tobytes())
        instances, frames = _records(file["instances"]), _records(file["frames"])
        skeleton = _skeleton(path, metadata, np.unique(instances["skeleton"]).astype(int))
        check_counts(path, len(instances), len(skeleton))
        points, scores = _points(path, file, instances, len(skeleton))
        if file["metadata"].attrs["format_id"] < 1.1:
            points -= 0.5  # these put (0, 0) at the first pixel's corner
        names = [str(json.loads(track)[1]) for track in hdf5.texts(file["tracks_json"])]
        videos = [json.loads(video)["backend"] for video in hdf5.texts(file["videos_json"])]
    by_id = np.argsort(frames["frame_id"])
    row = by_id[np.searchsorted(frames["frame_id"], instances["frame_id"], sorter=by_id)]
    track = instances["track"].astype(np.int64)
    if track.max(initial=-1) >= len(names):
        raise ValueError(f"an instance is on track {track.max()}, of {len(names)}")
    by_person = instances["instance_type"] == _BY_PERSON
    place = row * len(names) + track
    replaced = np.isin(instances["instance_id"], instances["from_predicted"][by_person])
    replaced |= (track >= 0) & np.isin(place, place[by_person & (track >= 0)])
    kept = by_person | ~replaced
    video, frame = (frames[column][row[kept]].astype(np.int64) for column in ("video", "frame_idx"))
    return Project(
        skeleton, distinct_names(names), videos, video, frame, track[kept], by_person[kept], points[kept], scores[kept]
    )


def distinct_names(names: list[str]) -> tuple[str, ...]:
    """SLEAP lets two tracks share a name. Later ones gain their number, so that they stay two."""
    distinct: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in distinct or not name:
            name = f"{name or 'track'}_{index}"
        distinct[name] = None
    return tuple(distinct)


def _records(dataset: Any) -> Any:
    """A table with named fields. SLEAP's browser tools store a plain matrix, and the names beside it."""
    stored = hdf5.read(dataset)
    if "field_names" not in dataset.attrs or stored.dtype.names:
        return stored
    names = json.loads(dataset.attrs["field_names"])
    return np.rec.fromarrays(list(stored.reshape(-1, len(names)).T), names=names)


def _skeleton(path: Path, metadata: dict[str, Any], used: Ints) -> Skeleton:
    from sleap_io.io.skeleton import SkeletonSLPDecoder

    limits.check_limit(path, "keypoints", len(metadata["nodes"]), limits.KEYPOINTS * len(metadata["skeletons"]))
    skeletons = SkeletonSLPDecoder().decode(metadata, [node["name"] for node in metadata["nodes"]])
    if not skeletons:
        raise UserError(f"{path}: the file has no skeleton")
    chosen = skeletons[used[0] if len(used) else 0]
    if any(skeletons[other].node_names != chosen.node_names for other in used):
        raise UserError(f"{path}: its poses have {len(used)} different skeletons; keep one in a file")
    return Skeleton(
        check_names(path, chosen.node_names),
        tuple(map(tuple, chosen.edge_inds)),
        tuple(sorted((min(pair), max(pair)) for pair in chosen.symmetry_inds)),
        "image" if (metadata.get("provenance") or {}).get("sides") == "image" else "subject",
    )


def _points(path: Path, file: Any, instances: Any, keypoint_count: int) -> tuple[Floats, Floats]:
    start, stop = (instances[f"point_id_{end}"].astype(np.int64) for end in ("start", "end"))
    if (stop - start != keypoint_count).any():
        raise UserError(f"{path}: an instance does not have the skeleton's {keypoint_count} points")
    points = np.full((len(instances), keypoint_count, 2), np.nan, np.float32)
    scores = np.full(points.shape[:2], np.nan, np.float32)
    by_person = instances["instance_type"] == _BY_PERSON
    for name, rows in (("points", by_person), ("pred_points", ~by_person)):
        if rows.any():
            stored, index = _records(file[name]), start[rows, None] + np.arange(keypoint_count)
            visible = stored["visible"][index].astype(bool)
            for axis, column in enumerate("xy"):
                points[rows, :, axis] = np.where(visible, stored[column][index], np.nan)
            if name == "pred_points":
                scores[rows] = stored["score"][index]
    return points, scores


def to_sleap_skeleton(skeleton: Skeleton) -> Any:
    import sleap_io as sio

    nodes = sio.Skeleton(list(skeleton.keypoints), name="skeleton")
    nodes.add_edges(list(skeleton.edges))
    nodes.add_symmetries(list(skeleton.mirror_pairs))
    return nodes
