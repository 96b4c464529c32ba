"""Studies whose final poses are given, so that a metric can be checked against arithmetic."""

import numpy as np
import pyarrow as pa
import yaml

from pose_pipeline.engine.stage import Work
from pose_pipeline.lake.record import Record
from pose_pipeline.lake.store import Stamp
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

KEYPOINTS = ("nose", "back", "tail_base")
BODY = np.array([(10.0, 0), (0, 0), (-10, 0)])


def walker(x, y=50.0, body=BODY):
    """(frames, keypoints, 2) poses of a body 20 px long that faces right, with its centre at `x`, `y`."""
    return np.stack(np.broadcast_arrays(np.asarray(x, float), y), axis=-1)[:, None] + body


def given_study(
    folder,
    clips,
    metadata=None,
    time_s=None,
    keypoints=KEYPOINTS,
    origin=None,
    fps=10,
    sides="subject",
    pixel_aspect=1.0,
    **settings,
):
    """`clips` maps paths to {track: (frames, keypoints, 2) points}, at `fps` frames a second unless `time_s` says.

    The keypoints form a chain. The metrics' stages run as they would after tracking.
    """
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    (folder / "pose.yaml").write_text(yaml.safe_dump(settings))
    if metadata:
        (folder / "metadata.csv").write_text(metadata, encoding="utf-8")
    for path in clips:
        (folder / "recordings" / path).touch()
    study = Study(folder)
    for key, clip in study.clips.items():
        tracks = clips[clip.path]
        count = len(next(iter(tracks.values())))
        times = np.arange(count) / fps if time_s is None else np.asarray(time_s, float)
        analysed = times >= (clip.metadata.start_s or 0)
        tables = {
            "frames": [
                {
                    "frame": np.arange(count),
                    "time_s": times,
                    "file_time_s": times,
                    "analysed": analysed,
                    "pause_s": pa.nulls(len(times), pa.float64()),
                }
            ],
            "skeletons": [
                {"keypoint": [name], "position": [i], "parent": [parent], "mirror": [None], "sides": [sides]}
                | {"object": [None]}
                for i, (name, parent) in enumerate(zip(keypoints, (None, *keypoints), strict=False))
            ],
            "poses": [_rows(track, points, times, analysed, keypoints, origin) for track, points in tracks.items()],
        }
        facts = {
            "fps": (count - 1) / times[-1],
            "pixel_aspect": pixel_aspect,
            "frame_count": count,
            "width": 200,
            "height": 100,
            "track_names": list(tracks),
            "scales": {},
        }
        for name in (
            "frames",
            "clips",
            "skeletons",
            "poses",
            "centres",
            "track_metrics",
            "zone_metrics",
            "contact_metrics",
        ):
            stage = STAGES[name]
            rows = tables.get(name) or stage.compute(Work(clip, study.lake, stage.inputs))
            study.lake.write(stage.table, key, rows, Stamp(facts=facts))
        Record(clip.path, True, "complete").write(study.lake, key)
        clip.video.unlink()  # The tables stand alone, as those of an archived recording do.
    return folder


def _rows(track, points, times, analysed, keypoints, origin):
    frame, keypoint = np.nonzero(np.isfinite(points[..., 0]) & analysed[:, None])
    return {
        "frame": frame,
        "time_s": times[frame],
        "track": pa.repeat(track, len(frame)),
        "keypoint": np.array(keypoints)[keypoint],
        "x": points[frame, keypoint, 0],
        "y": points[frame, keypoint, 1],
        "confidence": np.ones(len(frame)),
        "doubt": np.zeros(len(frame)),
        "origin": ["detected"] * len(frame) if origin is None else origin[frame, keypoint],
    }
