"""One clip as the pictures need it: its size, a frame to draw on, and a colour for each track."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video import read_frames
from pose_pipeline.lake.store import Lake, StoredTable
from pose_pipeline.pipeline.clip import Clip

COLOURS = ("#e69f00", "#3b9fe0", "#00a878", "#d6629f", "#d9480f", "#8a6fdf", "#a8b400", "#00b5c4")
"""Told apart with any colour vision, as far as eight can be, and visible on white and on black."""
MARKED = "#ff2d55"
"""The colour of repaired and filled points."""
BLANK_GREY = 40
_FRAMES_SKIPPED = 300


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def rgb(hexadecimal: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(hexadecimal[1:]))


def first_picture(clip: Clip) -> Image:
    """An RGB frame from the start of the analysis, or from some seconds in if that starts later."""
    assert clip.video
    for frame in islice(read_frames(clip.video), _FRAMES_SKIPPED):
        if (frame.time_s or 0) >= (clip.metadata.start_s or 0):
            break
    return frame.rgb()


@dataclass(frozen=True)
class Scene:
    clip: Clip
    lake: Lake

    def open(self, table: str) -> StoredTable:
        return self.lake.open(table, self.clip.key)

    @cached_property
    def facts(self) -> dict[str, Any]:
        return self.open("frames").facts

    @cached_property
    def tracks(self) -> list[str]:
        """In the order of their colours."""
        return self.open("track_metrics").read(["track"])[0].to_pylist()

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height; for poses that came without a video, enough to hold them."""
        if self.facts["width"]:
            return self.facts["width"], self.facts["height"]
        reach = [[np.max(rows[axis]) for axis in "xy"] for rows in self.open("poses").batches(["x", "y"])]
        width, height = np.max([*reach, (64, 64)], axis=0) * 1.05
        return int(width), int(height)

    def fitted(self, longest_px: int) -> tuple[int, int]:
        """Its size, scaled to have that longer side."""
        width, height = (max(round(side * longest_px / max(self.size)), 2) for side in self.size)
        return width, height

    def backdrop(self) -> Image:
        with suppress(UserError):
            if self.clip.video:
                return first_picture(self.clip)
        return np.full((2, 2, 3), BLANK_GREY, np.uint8)
