"""Every decoded frame and its time."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from pose_pipeline.algorithms.clip.pauses import follows_pause, frame_durations
from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import FRAME, TIME, Column, Columns, Table
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.span import AFTER, INSIDE, place_in_span, stated_fps
from pose_pipeline.tables.ingest.playback import timeline

TABLE = Table(
    "frames",
    "A row per decoded frame.",
    (
        FRAME,
        TIME,
        Column("file_time_s", "DOUBLE", "The time by the file's own clock, whatever `fps` says; NULL if it has none."),
        Column("analysed", "BOOLEAN", "Whether the frame is at or after `start_s`, and before `end_s`."),
        Column("pause_s", "DOUBLE", "How long a pause just before it lasts, if there is one.", is_added=True),
    ),
)
_LONG_FRAMES, _LEAST_SHARE_SEEN = 10**6, 0.01
"""Without a video, so many frames of which so few have a pose are a clock or a camera's counter, and not frames."""


def compute(work: Work) -> Iterator[Columns]:
    """Facts: `width` and `height` or None, `pixel_aspect`, `frame_count`, `fps`, and the `analysed` [start, stop)."""
    clip = work.clip
    if work.previous:  # Only the rate or the span changed, which needs no decoding.
        file_time_s, facts = np.asarray(work.previous.read(["file_time_s"])[0]), work.previous.facts
    else:
        file_time_s, facts = timeline(work) if clip.video else _scan_pose_files(clip)
    count = len(file_time_s)
    has_clock = not np.isnan(file_time_s).any()
    fps = stated_fps(clip, has_clock)
    if not fps and not has_clock:
        raise UserError(f"recordings/{clip.path}: it has no frame rate; give `fps` in metadata.csv or under `video:`")
    time_s = np.arange(count) / fps if fps else file_time_s
    duration_s, is_paused = frame_durations(time_s, 1 / (fps or facts["nominal_fps"] or 1))
    pause_s = np.append(0, np.where(is_paused[:-1], np.diff(time_s) - duration_s[:-1], 0))
    fps = float(fps or (count - 1) / (time_s[-1] - pause_s.sum()) if fps or count > 1 else 1 / duration_s[0])
    start, stop = np.searchsorted(place_in_span(clip, time_s, fps), [INSIDE, AFTER])
    if start == stop:
        raise UserError(
            f"metadata.csv: no frame of {clip.path} lies from start_s to end_s; its last is at {time_s[-1]:.2f} s"
        )
    work.facts.update(facts, frame_count=count, fps=fps, analysed=[int(start), int(stop)])
    frame = np.arange(count)
    analysed = (frame >= start) & (frame < stop)
    pauses = pa.array(pause_s, mask=~follows_pause(time_s, file_time_s))
    yield {"frame": frame, "time_s": time_s, "file_time_s": file_time_s, "analysed": analysed, "pause_s": pauses}


def resumes(frames: StoredTable) -> Bools:
    """For each frame, whether a pause comes just before it. A table that 0.1.0 made has no `pause_s`."""
    return follows_pause(*map(np.asarray, frames.read(["time_s", "file_time_s"]).columns))


def _scan_pose_files(clip: Clip) -> tuple[Floats, dict[str, Any]]:
    from pose_pipeline.tables.ingest.pose_files import read_ensemble

    poses = read_ensemble(clip.pose_files)
    count = poses.frame_count or max(poses.series.last_frame, poses.last_row, 0) + 1
    if count > _LONG_FRAMES and len(poses.series) < count * _LEAST_SHARE_SEEN:
        raise UserError(
            f"{clip.pose_files[0]}: it has {len(poses.series):,} poses, but its frames run to {count - 1:,}; "
            "frames count from 0 at the start of the recording"
        )
    if poses.timestamps is not None and len(poses.timestamps) == count:
        times = poses.timestamps - poses.timestamps[0]
    else:
        times = np.arange(count) / (poses.row_rate or np.nan)
    width, height = poses.size or (None, None)
    return np.array(times, float), {"width": width, "height": height, "nominal_fps": poses.fps}


def _settings(clip: Clip) -> dict[str, Any]:
    metadata = clip.metadata
    may_lack_clock = PurePosixPath(clip.path).suffix.lower() not in VIDEO_SUFFIXES
    fps = stated_fps(clip, not may_lack_clock)
    return {"fps": fps, "start_s": metadata.start_s, "end_s": metadata.end_s}


STAGE = Stage(
    TABLE,
    2,
    compute,
    helped_by=("flow_fields",),
    settings=_settings,
    files=lambda clip: {"recording": clip.recording},
    binds_later_stages=True,  # Otherwise metrics would use another span or frame rate than the stated one.
)
