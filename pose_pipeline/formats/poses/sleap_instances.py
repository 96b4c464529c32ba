"""The instances in a `.slp` file, read as columns a block at a time, without an object for each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses.pose_file import POINTS_PER_BLOCK, check_counts

_BY_PERSON = 0  # The `instance_type` of a person's instance. A prediction's is 1.
_INSTANCES_PER_SCAN = 2**15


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


def skeletons_used(file: Any) -> list[int]:
    blocks = _blocks(file["instances"], _INSTANCES_PER_SCAN)
    return sorted({int(skeleton) for instances in blocks for skeleton in np.unique(instances["skeleton"])})


def read_instances(path: Path, file: Any, keypoint_count: int, track_count: int) -> Iterator[Instances]:
    """One or more blocks of instances from `file`, which is the open HDF5 file at `path`."""
    check_counts(path, _length(file["instances"]), keypoint_count)
    replaced_ids, taken_slots = _replaced_by_people(file)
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


def _replaced_by_people(file: Any) -> tuple[Ints, Ints]:
    """The sorted ids and slots of the predictions that a person's instance came from, or shares a slot with."""
    ids, slots = [], []
    for instances in _blocks(file["instances"], _INSTANCES_PER_SCAN):
        placed = instances[instances["instance_type"] == _BY_PERSON]
        ids.append(placed["from_predicted"].astype(np.int64))
        slots.append(_slot(placed))
    return np.sort(np.concatenate(ids)), np.sort(np.concatenate(slots))


def _slot(instances: Any) -> Ints:
    """One number for each instance's frame and track."""
    return np.asarray((instances["frame_id"].astype(np.int64) << 32) + instances["track"].astype(np.int64))


def _among(values: Ints, ordered: Ints) -> Bools:
    """`np.isin`, by binary search in the already sorted `ordered`."""
    return np.searchsorted(ordered, values) < np.searchsorted(ordered, values, "right")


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
        points -= 0.5  # Older files put (0, 0) at the first pixel's corner.
    return points, scores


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
