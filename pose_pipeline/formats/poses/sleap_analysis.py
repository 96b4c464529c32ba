"""SLEAP's analysis H5. A point without a score was placed by a person."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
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
from pose_pipeline.formats.poses.sleap import distinct_names

_AXES = ("frame", "track", "node", "xy")
_MATLAB_AXES = ("track", "xy", "node", "frame")
_MAX_POINTS_PER_READ = 2**20


def is_analysis_h5(sample: Sample) -> bool:
    return {"tracks", "node_names"} <= sample.hdf5_names


def stored_video(file: Any) -> str | None:
    return hdf5.text(file["video_path"][()]) if "video_path" in file and not file["video_path"].shape else None


def read_analysis_h5(path: Path) -> PoseFile:
    with hdf5.opened(path) as file:
        keypoints = check_names(path, hdf5.texts(file["node_names"]))
        check_counts(path, file["tracks"].size // (2 * len(keypoints)), len(keypoints))
        usual = _MATLAB_AXES if file.attrs.get("transpose", True) else ("frame", "node", "xy", "track")
        stored = json.loads(file["tracks"].attrs["dims"]) if "dims" in file["tracks"].attrs else usual
        frame_count, track_count, *pose_shape = (file["tracks"].shape[stored.index(axis)] for axis in _AXES)
        names = distinct_names(hdf5.texts(file["track_names"])) if "track_names" in file else ()
        edges = hdf5.read(file["edge_inds"]).reshape(-1, 2).astype(int).tolist() if "edge_inds" in file else []
        symmetries = json.loads(file.attrs.get("skeleton_symmetries", "[]"))
        if pose_shape != [len(keypoints), 2] or len(names) not in (0, track_count):
            raise UserError(f"{path}: its tracks do not have the shape that its node and track names need")
        series = PoseSeries(path, len(keypoints), _h5_blocks(path, file, stored, are_named=bool(names)))
    pairs = tuple((keypoints.index(left), keypoints.index(right)) for left, right in symmetries)
    return PoseFile(Skeleton(keypoints, tuple(map(tuple, edges)), pairs), series, names, frame_count)


def _h5_blocks(path: Path, file: Any, axes: Sequence[str], are_named: bool) -> Iterator[Candidates]:
    tracks, frame_axis = file["tracks"], axes.index("frame")
    frame_count = tracks.shape[frame_axis]
    frame_points = tracks.size // (2 * frame_count or 1) or 1
    # A compressed chunk is unpacked whole, and may span thousands of frames, so reads end where chunks do.
    chunk = tracks.chunks[frame_axis] if tracks.chunks else 1
    step = min(chunk * (POINTS_PER_BLOCK // (chunk * frame_points) or 1), _MAX_POINTS_PER_READ // frame_points)
    for frames in hdf5.slices(frame_count, step):
        points = _read_frames(tracks, axes, frames)
        scores = np.ones(points.shape[:3], np.float32)
        if "point_scores" in file:
            scores = _read_frames(file["point_scores"], [axis for axis in axes if axis != "xy"], frames)
        present = np.argwhere(np.isfinite(points).any(axis=(2, 3)))
        for poses in hdf5.slices(len(present), POINTS_PER_BLOCK // points.shape[2]):
            frame, track = present[poses].T
            own = scores[frame, track]
            columns = {"identity": track if are_named else -1, "pinned": np.isnan(own)}
            yield checked_candidates(path, points[frame, track], frames.start + frame, own, **columns)


def _read_frames(dataset: Any, axes: Sequence[str], frames: slice) -> Floats:
    """Some `frames` of a dataset that has these `axes`, with those in the order of `_AXES`."""
    stored = hdf5.read(dataset, tuple(frames if axis == "frame" else slice(None) for axis in axes), np.float32)
    return np.transpose(stored, [axes.index(axis) for axis in _AXES if axis in axes])
