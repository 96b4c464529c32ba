"""SLEAP's `.slp`. sleap-io writes all but the poses, which are appended as columns, without an object for each."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import sleap_io as sio

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.export.clip import SOFTWARE, ClipPoses

_TABLES = ("frames", "instances", "pred_points")
_PREDICTED = 1


def write_slp(path: Path, clip: ClipPoses) -> None:
    """Every pose is a predicted instance on its track."""
    files = clip.video or [clip.name]
    backend: dict[str, Any] = {"fps": clip.fps}
    backend["shape"] = [len(clip.time_s), *clip.size[::-1], 3] if clip.size else None
    if len(files) > 1:
        backend |= {"type": "ImageVideo", "filename": files[0], "filenames": files}
    else:
        backend |= {"type": "MediaVideo", "grayscale": False, "bgr": True, "dataset": "", "input_format": ""}
    labels = sio.Labels(
        videos=[sio.Video(files if len(files) > 1 else files[0], backend_metadata=backend, open_backend=False)],
        skeletons=[to_sleap_skeleton(clip.skeleton)],
        tracks=[sio.Track(name) for name in clip.track_names],
        provenance={"software": SOFTWARE, "description": clip.description, "sides": clip.skeleton.sides},
    )
    sio.save_slp(labels, str(path), verbose=False)
    with h5py.File(path, "a") as file:
        frames, instances, points = (_growing(file, name) for name in _TABLES)
        for window in clip.windows():
            numbers, first, frame, counts = np.unique(
                window.frame, return_index=True, return_inverse=True, return_counts=True
            )
            pose = np.arange(len(window.frame))
            point_start, instance_start = len(points) + pose * len(clip.skeleton), len(instances) + first
            x, y = window.points.reshape(-1, 2).T
            _append(points, x=x, y=y, visible=np.isfinite(x), score=window.confidence.ravel())
            _append(
                instances,
                instance_id=len(instances) + pose,
                instance_type=_PREDICTED,
                frame_id=len(frames) + frame,
                track=window.track,
                from_predicted=-1,
                score=window.score,
                point_id_start=point_start,
                point_id_end=point_start + len(clip.skeleton),
            )
            _append(
                frames,
                frame_id=len(frames) + np.arange(len(numbers)),
                frame_idx=numbers,
                instance_id_start=instance_start,
                instance_id_end=instance_start + counts,
            )


def to_sleap_skeleton(skeleton: Skeleton) -> sio.Skeleton:
    nodes = sio.Skeleton(list(skeleton.keypoints), name="skeleton")
    nodes.add_edges(list(skeleton.edges))
    nodes.add_symmetries(list(skeleton.mirror_pairs))
    return nodes


def _growing(file: h5py.File, name: str) -> h5py.Dataset:
    """The empty table that sleap-io wrote, made extensible."""
    dtype = file[name].dtype
    del file[name]
    return file.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(2048,))


def _append(table: h5py.Dataset, **columns: Any) -> None:
    """The first column sets the number of rows, and those not given are 0."""
    rows = np.zeros(len(next(iter(columns.values()))), table.dtype)
    for name, values in columns.items():
        rows[name] = values
    start = len(table)
    table.resize((start + len(rows),))
    table[start:] = rows
