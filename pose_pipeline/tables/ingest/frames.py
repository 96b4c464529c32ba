"""Every decoded frame and its time."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES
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
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    """Facts: `width` and `height` (None if unknown), `frame_count`, `fps`, and the `analysed` [start, stop) frames."""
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
    fps = fps or ((count - 1) / time_s[-1] if count > 1 else facts["nominal_fps"])
    fps = float(fps or 1)
    start, stop = np.searchsorted(place_in_span(clip, time_s, fps), [INSIDE, AFTER])
    if start == stop:
        raise UserError(
            f"metadata.csv: no frame of {clip.path} lies from start_s to end_s; its last is at {time_s[-1]:.2f} s"
        )
    work.facts.update(facts, frame_count=count, fps=fps, analysed=[int(start), int(stop)])
    frame = np.arange(count)
    yield {"frame": frame, "time_s": time_s, "file_time_s": file_time_s, "analysed": (frame >= start) & (frame < stop)}


def _scan_pose_files(clip: Clip) -> tuple[Floats, dict[str, Any]]:
    from pose_pipeline.tables.ingest.pose_files import read_ensemble

    poses = read_ensemble(clip.pose_files)
    count = poses.frame_count or max(poses.series.last_frame, 0) + 1
    has_clock = poses.timestamps is not None and len(poses.timestamps) == count
    times = poses.timestamps - poses.timestamps[0] if poses.timestamps is not None and has_clock else [np.nan] * count
    width, height = poses.size or (None, None)
    return np.array(times, float), {"width": width, "height": height, "nominal_fps": poses.fps}


def _settings(clip: Clip) -> dict[str, Any]:
    metadata = clip.metadata
    may_lack_clock = PurePosixPath(clip.path).suffix.lower() not in VIDEO_SUFFIXES
    fps = stated_fps(clip, not may_lack_clock)
    return {"fps": fps, "start_s": metadata.start_s, "end_s": metadata.end_s}


STAGE = Stage(
    TABLE,
    1,
    compute,
    helped_by=("flow_fields",),
    settings=_settings,
    files=lambda clip: {"recording": clip.recording},
    binds_later_stages=True,  # Otherwise metrics would use another span or frame rate than the stated one.
)
