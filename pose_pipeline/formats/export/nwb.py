"""NWB with the ndx-pose extension. An NWB file describes one subject, so each track has its own."""

import re
import warnings
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
from ndx_pose import PoseEstimation, PoseEstimationSeries, Skeleton, Skeletons
from pynwb import NWBHDF5IO, H5DataIO, NWBFile
from pynwb.file import Subject

from pose_pipeline.formats.export.clip import SOFTWARE, ClipPoses
from pose_pipeline.formats.export.subject import subject_fields

# A PoseEstimation uses these names for its own parts.
_RESERVED = {"description", "dimensions", "labeled_videos", "original_videos", "scorer", "source_software", "Skeleton"}
_CHUNK_FRAMES = 4096
_CHUNK_CACHE_BYTES = 2**17  # Each dataset has a cache of this size.


def write_nwb(path: Path, clip: ClipPoses) -> None:
    """`clip` has one track. Each keypoint has a sample for every frame, NaN where it is missing."""
    names = _series_names(clip.skeleton.keypoints)
    _write_without_samples(path, clip, names)
    with h5py.File(path, "a", rdcc_nbytes=_CHUNK_CACHE_BYTES) as file:
        estimate = file["processing/behavior/PoseEstimation"]
        series = [(estimate[name]["data"], estimate[name]["confidence"]) for name in names]
        for window in clip.windows():
            if len(window.frame):
                frames = slice(window.frames.start, window.frames.stop)
                for (points, confidence), samples in zip(series, window.dense(1)[:, 0].swapaxes(0, 1), strict=True):
                    points[frames], confidence[frames] = samples[:, :2], samples[:, 2]


def _write_without_samples(path: Path, clip: ClipPoses, names: list[str]) -> None:
    (track,), frame_count = clip.track_names, len(clip.time_s)
    cells = clip.metadata_of(track)
    recorded = Path(clip.video[0]) if clip.video else None
    file = NWBFile(
        session_description=f"{clip.description} The start time is when the recording's file was last changed.",
        identifier=f"{clip.name}: {track}",
        session_start_time=datetime.fromtimestamp(recorded.stat().st_mtime if recorded else 0, UTC),
        subject=Subject(subject_id=track, **subject_fields(cells)),
    )
    series: list[PoseEstimationSeries] = []
    for name, keypoint in zip(names, clip.skeleton.keypoints, strict=True):
        series.append(
            PoseEstimationSeries(
                name=name,
                description=f"Keypoint {keypoint} from individual {track}.",
                data=_all_missing(frame_count, 2),
                confidence=_all_missing(frame_count),
                timestamps=series[0] if series else clip.time_s,
                unit="pixels",
                reference_frame="(0, 0) is the centre of the upright image's top-left pixel; y points down.",
            )
        )
    edges = np.array(clip.skeleton.edges, np.uint16).reshape(-1, 2)
    skeleton = Skeleton(name="Skeleton", nodes=names, edges=edges, subject=file.subject)
    estimate = PoseEstimation(
        pose_estimation_series=series, description=clip.description, source_software=SOFTWARE, skeleton=skeleton
    )
    module = file.create_processing_module("behavior", "Tracked poses.")
    module.add([Skeletons(skeletons=[skeleton]), estimate])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The file path provided")  # It is renamed to .nwb when it is complete.
        with NWBHDF5IO(path, "w") as stored:
            stored.write(file)


def _all_missing(frame_count: int, *row: int) -> H5DataIO:
    shape, chunks = (frame_count, *row), (min(frame_count, _CHUNK_FRAMES), *row)
    packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
    return H5DataIO(shape=shape, dtype=np.dtype(np.float32), fillvalue=np.nan, chunks=chunks, **packing)


def _series_names(keypoints: tuple[str, ...]) -> list[str]:
    """Names that NWB allows. Each series' description keeps the keypoint's own."""
    names: list[str] = []
    for keypoint in keypoints:
        name = re.sub(r"[/:]|^\.$", "_", keypoint)
        while name in names or name in _RESERVED:
            name += "_"
        names.append(name)
    return names
