"""SLEAP's analysis exports, H5 and CSV. In both, a point without a score was placed by a person."""

import json
from pathlib import Path

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.pose_file import HIGHEST_CONFIDENCE, PoseFile, check_counts, check_names, checked_candidates
from pose_pipeline.formats.sample import Sample
from pose_pipeline.formats.sleap import distinct_names
from pose_pipeline.formats.spreadsheet import column_name, read_sheet

_AXES = ("frame", "track", "node", "xy")
_MATLAB_AXES = ("track", "xy", "node", "frame")


def is_analysis_h5(sample: Sample) -> bool:
    return {"tracks", "node_names"} <= sample.hdf5_names


def read_analysis_h5(path: Path) -> PoseFile:
    with hdf5.opened(path) as file:
        keypoints = check_names(path, hdf5.texts(file["node_names"]))
        check_counts(path, file["tracks"].size // (2 * len(keypoints)), len(keypoints))
        usual = _MATLAB_AXES if file.attrs.get("transpose", True) else ("frame", "node", "xy", "track")
        stored = json.loads(file["tracks"].attrs["dims"]) if "dims" in file["tracks"].attrs else usual
        points = hdf5.read(file["tracks"]).transpose([stored.index(axis) for axis in _AXES])
        scores = np.ones(points.shape[:3])
        if "point_scores" in file:
            stored = [axis for axis in stored if axis != "xy"]
            scores = hdf5.read(file["point_scores"]).transpose([stored.index(axis) for axis in _AXES[:3]])
        names = distinct_names(hdf5.texts(file["track_names"])) if "track_names" in file else ()
        edges = hdf5.read(file["edge_inds"]).reshape(-1, 2).astype(int).tolist() if "edge_inds" in file else []
        symmetries = json.loads(file.attrs.get("skeleton_symmetries", "[]"))
    if points.shape[2:] != (len(keypoints), 2) or len(names) not in (0, points.shape[1]):
        raise UserError(f"{path}: its tracks do not have the shape that its node and track names need")
    frame, track = np.nonzero(np.isfinite(points).any(axis=(2, 3)))
    scores = scores[frame, track]
    candidates = checked_candidates(
        path, points[frame, track], frame, scores, identity=track if names else -1, pinned=np.isnan(scores)
    )
    pairs = tuple((keypoints.index(left), keypoints.index(right)) for left, right in symmetries)
    return PoseFile(Skeleton(keypoints, tuple(map(tuple, edges)), pairs), candidates, names, len(points))


def is_analysis_csv(sample: Sample) -> bool:
    return sample.has_header(lambda names: "frame_idx" in names and any(name.endswith(".x") for name in names))


def read_analysis_csv(path: Path) -> PoseFile:
    sheet = read_sheet(path, ["frame_idx"], short_rows_allowed=False)
    keypoints = check_names(path, [title[:-2] for title in sheet.titles if title.lower().endswith(".x")])
    check_counts(path, len(sheet), len(keypoints))
    values = np.ones((len(sheet), len(keypoints), 3), np.float32)
    for index, keypoint in enumerate(keypoints):
        for axis, ending in enumerate(("x", "y", "score")):
            column = column_name(f"{keypoint}.{ending}")
            if column in sheet:
                values[:, index, axis] = sheet.numbers(column)
            elif ending == "y":
                raise UserError(f"{path}: no column is headed {keypoint}.y")
    names, track = sheet.categories("track") if "track" in sheet else ((), -1)
    scores = values[..., 2]
    if (too_high := np.any(scores > HIGHEST_CONFIDENCE, axis=1)).any():
        raise sheet.error(too_high.argmax(), "a point's score must be from 0 to about 1")
    candidates = checked_candidates(
        path, values[..., :2], sheet.integers("frame_idx"), scores, identity=track, pinned=np.isnan(scores)
    )
    return PoseFile(Skeleton(keypoints), candidates, names)
