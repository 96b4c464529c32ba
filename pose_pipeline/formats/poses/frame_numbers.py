"""The frames of a file that gives only the names of images, or only times."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError

_CLOCK_READING = 10**9
"""A number this large in a name is a time since 1970, and not a frame."""
_MOST_FRAMES_BEFORE = 10**6
_STEADY = 0.3
"""On a steady clock, most intervals are within this share of a period of a whole number of periods."""
_DATE_AND_TIME = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)\D+(\d\d)\D?(\d\d)\D?(\d\d)(?:\D?(\d+))?\D*$")


def frames_in_names(source: object, images: Sequence[str]) -> Ints:
    """The frame of each image: the last number that differs between the names, or else by the time in its name."""
    stems = [PureWindowsPath(image).stem for image in images]
    numbers = [[*map(int, re.findall("[0-9]+", stem))] for stem in stems]
    for image, own in zip(images, numbers, strict=True):
        if not own:
            raise UserError(f"{source}: the name {image!r} has no frame number")
    places = range(-1, -1 - min(map(len, numbers), default=0), -1)
    place = next((place for place in places if len({own[place] for own in numbers}) > 1), -1)
    frames = [own[place] for own in numbers]
    if times := _times_in(stems) or (min(frames, default=0) >= _CLOCK_READING and frames):
        first = min(times)
        frames = frames_at(np.array([time - first for time in times], float)).tolist()
    named: dict[int, str] = {}
    for frame, image in zip(frames, images, strict=True):
        if frame in named:
            raise UserError(f"{source}: {named[frame]!r} and {image!r} name one frame of one video")
        named[frame] = image
    return np.array(frames, np.int64)


def frames_at(times: Floats) -> Ints:
    """The frame at each time, in any unit. On a steady clock, a long interval stands for frames that have no row."""
    distinct, place = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(len(times), np.int64)
    intervals = np.diff(distinct)
    if not (period := steady_period(intervals)):
        return place.astype(np.int64)
    before = round(distinct[0] / period)
    steps = [before if 0 <= before < _MOST_FRAMES_BEFORE else 0, *np.maximum(np.rint(intervals / period), 1)]
    return np.cumsum(steps).astype(np.int64)[place]


def steady_period(intervals: Floats) -> float | None:
    """The time from frame to frame. None if it wavers, as it does where a script noted when it reached each frame."""
    if not len(intervals) or not (usual := np.median(intervals)) > 0:
        return None
    period = intervals[intervals < 1.5 * usual].mean()  # The median alone is off for rounded times.
    off = np.abs(intervals / period - np.maximum(np.rint(intervals / period), 1))
    return float(period) if np.quantile(off, 0.8) < _STEADY else None


def frames_per_second(title: str, frames: Ints, times: Floats) -> float | None:
    """The rate that a table's column of times gives, if they are steady and their unit is stated or plain."""
    frames, times = frames[np.isfinite(times)], times[np.isfinite(times)]
    frames, first = np.unique(frames, return_index=True)
    if not (period := steady_period(np.diff(times[first]) / np.diff(frames))):
        return None
    if re.search(r"ms\W*$", title, re.IGNORECASE):
        return 1000 / period
    return 1 / period if period < 1 or re.search(r"(s|sec)\W*$", title, re.IGNORECASE) else None


def _times_in(stems: Sequence[str]) -> list[float]:
    """The seconds of names such as `2020-01-01T10_00_00.007`, if they are the times of frames and not of a video."""
    with suppress(AttributeError, ValueError):
        parts = [_DATE_AND_TIME.search(stem).groups("0") for stem in stems]  # type: ignore[union-attr]
        whole = [(datetime.strptime("".join(own[:6]), "%Y%m%d%H%M%S") - datetime.min).total_seconds() for own in parts]
        if len(set(whole)) > 1:
            return [seconds - whole[0] + float(f"0.{own[6]}") for seconds, own in zip(whole, parts, strict=True)]
    return []
