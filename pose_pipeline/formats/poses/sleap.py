"""SLEAP's `.slp` files. sleap-io decodes the skeleton; poses are read as columns, without an object for each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses.pose_file import (
    POINTS_PER_BLOCK,
    PoseFile,
    check_counts,
    check_names,
    checked_candidates,
)
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries

_BY_PERSON = 0  # an instance's type; 1 is a prediction
_INSTANCES_PER_SCAN = 2**15


@dataclass(frozen=True)
class Project:
    skeleton: Skeleton
    track_names: tuple[str, ...]
    videos: list[dict[str, Any]]
    """SLEAP's description of where each video is."""
    instances: "Iterator[Instances]"
    """Reads them from the open file, in one or more blocks."""


@dataclass(frozen=True)
class Instances:
    """N of a file's instances, without the predictions that a person has replaced."""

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
    shape = None if video.get("dataset") else video.get("shape")  # a package's shape counts only its embedded frames
    frame_count = max(int(shape[0]), last_frame + 1) if shape else None
    size = (int(shape[2]), int(shape[1])) if shape else None
    return PoseFile(project.skeleton, series, project.track_names, frame_count, size, video.get("fps") or None)


def read_project(path: Path, file: Any) -> Project:
    """From the open HDF5 `file` at `path`."""
    if "video_crops" in file:
        raise UserError(f"{path}: its poses are measured in a crop of the video; save them uncropped")
    stored = file["metadata"].attrs["json"]
    metadata = json.loads(stored if isinstance(stored, str | bytes) else stored.tobytes())
    skeletons, placed = set[int](), []
    for instances in _blocks(file["instances"], _INSTANCES_PER_SCAN):
        skeletons.update(np.unique(instances["skeleton"]).astype(int).tolist())
        by_person = instances[instances["instance_type"] == _BY_PERSON]
        placed.append(np.column_stack([by_person["from_predicted"].astype(np.int64), _slot(by_person)]))
    skeleton = _skeleton(path, metadata, sorted(skeletons))
    check_counts(path, _length(file["instances"]), len(skeleton))
    names = [str(json.loads(track)[1]) for track in hdf5.texts(file["tracks_json"])]
    videos = [json.loads(video)["backend"] for video in hdf5.texts(file["videos_json"])]
    replaced_ids, taken_slots = np.sort(np.concatenate(placed), axis=0).T.copy()
    instances = _instances(path, file, len(skeleton), len(names), replaced_ids, taken_slots)
    return Project(skeleton, distinct_names(names), videos, instances)


def _instances(
    path: Path, file: Any, keypoint_count: int, track_count: int, replaced_ids: Ints, taken_slots: Ints
) -> Iterator[Instances]:
    """A person's instance replaces the prediction that it came from, and any in its `_slot`. Both lists are sorted."""
    frames = _records(file["frames"])
    by_id = np.argsort(frames["frame_id"])
    frame_ids, video, frame = (frames[column][by_id].astype(np.int64) for column in ("frame_id", "video", "frame_idx"))
    for instances in _blocks(file["instances"], POINTS_PER_BLOCK // keypoint_count):
        track, by_person = instances["track"].astype(np.int64), instances["instance_type"] == _BY_PERSON
        if track.max(initial=-1) >= track_count:
            raise ValueError(f"an instance is on track {track.max()}, of {track_count}")
        points, scores = _points(path, file, instances, keypoint_count)
        replaced = _among(instances["instance_id"].astype(np.int64), replaced_ids)
        kept = by_person | ~(replaced | (track >= 0) & _among(_slot(instances), taken_slots))
        row = np.searchsorted(frame_ids, instances["frame_id"][kept].astype(np.int64))
        yield Instances(video[row], frame[row], track[kept], by_person[kept], points[kept], scores[kept])


def _slot(instances: Any) -> Ints:
    """One number for each instance's frame and track."""
    return np.asarray((instances["frame_id"].astype(np.int64) << 32) + instances["track"].astype(np.int64))


def _among(values: Ints, rising: Ints) -> Bools:
    """`np.isin`, without going through all of `rising` for each block."""
    return np.searchsorted(rising, values) < np.searchsorted(rising, values, "right")


def distinct_names(names: list[str]) -> tuple[str, ...]:
    """SLEAP lets two tracks share a name. Later ones gain their number, so that they stay two."""
    distinct: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in distinct or not name:
            name = f"{name or 'track'}_{index}"
        distinct[name] = None
    return tuple(distinct)


def _records(table: Any, rows: slice | None = None) -> Any:
    """Rows with named fields. SLEAP's browser tools store plain numbers, and the names beside them."""
    rows = rows or slice(0, _length(table))
    if table.dtype.names:
        return hdf5.read(table, rows)
    names, width = json.loads(table.attrs["field_names"]), _entries_per_row(table)
    stored = hdf5.read(table, slice(rows.start * width, rows.stop * width))
    return np.rec.fromarrays(list(stored.reshape(-1, len(names)).T), names=names)


def _entries_per_row(table: Any) -> int:
    return 1 if table.dtype.names or table.ndim > 1 else len(json.loads(table.attrs["field_names"]))


def _length(table: Any) -> int:
    return len(table) // _entries_per_row(table)


def _blocks(table: Any, step: int) -> Iterator[Any]:
    return (_records(table, rows) for rows in hdf5.slices(_length(table), step))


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


def _points(path: Path, file: Any, instances: Any, keypoint_count: int) -> tuple[Floats, Floats]:
    start, stop = (instances[f"point_id_{end}"].astype(np.int64) for end in ("start", "end"))
    if (stop - start != keypoint_count).any():
        raise UserError(f"{path}: an instance does not have the skeleton's {keypoint_count} points")
    points = np.full((len(instances), keypoint_count, 2), np.nan, np.float32)
    scores = np.full(points.shape[:2], np.nan, np.float32)
    by_person = instances["instance_type"] == _BY_PERSON
    for name, rows in (("points", by_person), ("pred_points", ~by_person)):
        if rows.any():
            first = int(start[rows].min())
            stored = _records(file[name], slice(first, int(stop[rows].max())))
            index = start[rows, None] - first + np.arange(keypoint_count)
            visible = stored["visible"][index].astype(bool)
            for axis, column in enumerate("xy"):
                points[rows, :, axis] = np.where(visible, stored[column][index], np.nan)
            if name == "pred_points":
                scores[rows] = stored["score"][index]
    if file["metadata"].attrs["format_id"] < 1.1:
        points -= 0.5  # these put (0, 0) at the first pixel's corner
    return points, scores


def to_sleap_skeleton(skeleton: Skeleton) -> Any:
    import sleap_io as sio

    nodes = sio.Skeleton(list(skeleton.keypoints), name="skeleton")
    nodes.add_edges(list(skeleton.edges))
    nodes.add_symmetries(list(skeleton.mirror_pairs))
    return nodes
