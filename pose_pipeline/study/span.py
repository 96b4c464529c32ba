"""What time a frame has, and whether it lies in the span from `start_s` to `end_s`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.study.clip import Clip

if TYPE_CHECKING:
    from pose_pipeline.formats.video import Frame

BEFORE, INSIDE, AFTER = range(3)
_EARLY_FRAMES = 0.1
"""Containers round their timestamps, so a frame this much early is on time."""


def stated_fps(clip: Clip, has_clock: bool) -> float | None:
    """Return the frame rate that the user gave, or None if the file's own timestamps apply."""
    return clip.metadata.fps or (None if has_clock else clip.settings.video.fps)


def place_in_span(clip: Clip, time_s: Floats | float, fps: float) -> Any:
    """`BEFORE`, `INSIDE` or `AFTER`, for each time."""
    span = clip.metadata.start_s or 0, clip.metadata.end_s or np.inf
    return np.searchsorted(span, time_s + _EARLY_FRAMES / fps, side="right")


def place_of(clip: Clip, index: int, frame: "Frame") -> int:
    """`BEFORE`, `INSIDE` or `AFTER`, for the decoded frame with this number."""
    fps = stated_fps(clip, frame.time_s is not None)
    time_s = index / fps if fps else frame.time_s
    return INSIDE if time_s is None else int(place_in_span(clip, time_s, fps or frame.nominal_fps or np.inf))


def placed_frames(clip: Clip) -> Iterator[tuple[int, "Frame"]]:
    """Decode the video up to `end_s`, and yield each frame with `BEFORE` or `INSIDE`."""
    from pose_pipeline.formats.video import read_frames

    assert clip.video
    is_empty = True
    for index, frame in enumerate(read_frames(clip.video)):
        place = place_of(clip, index, frame)
        if place == AFTER:
            break
        is_empty &= place == BEFORE
        yield place, frame
    if is_empty:
        raise UserError(f"metadata.csv: no frame of {clip.path} lies from start_s to end_s")


def about_as_many_frames(clip: Clip, first: "Frame") -> int:
    """Estimate the span's number of frames from the video's header; 0 if the header has no count."""
    if not (fps := stated_fps(clip, first.time_s is not None) or first.nominal_fps):
        return first.nominal_count
    start, end = (clip.metadata.start_s or 0) * fps, (clip.metadata.end_s or np.inf) * fps
    return int(max(min(first.nominal_count, end) - start, 0))
