"""One clip as the pictures need it: its size, its tracks and their poses, and a frame to draw on."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video import Frame
from pose_pipeline.lake.store import Lake, StoredTable
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.span import INSIDE, placed_frames
from pose_pipeline.tables.keypoint_rows import StoredPoses

BLANK = np.full((2, 2, 3), 40, np.uint8)
"""The picture where there is no video."""
ORIGINS = ("detected", "repaired", "filled")
_MAX_SKIPPED_FRAMES = 300


def first_frame(clip: Clip) -> Frame:
    """A frame from the start of the analysed span, or from some seconds in if the span starts later."""
    placed = enumerate(placed_frames(clip))
    return next(frame for index, (place, frame) in placed if place == INSIDE or index == _MAX_SKIPPED_FRAMES)


@dataclass(frozen=True)
class Poses(ArrayTable):
    frame: Ints
    track: Ints
    """(N,) indices into `Scene.tracks`."""
    points: Floats
    """(N, K, 2), NaN where a keypoint is missing."""
    origins: Ints
    """(N, K) indices into `ORIGINS`; -1 where it is missing."""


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
        """The tracks' names, in the order of their colours."""
        return self.open("track_metrics").read(["track"])[0].to_pylist()

    @property
    def names(self) -> list[str]:
        """The names that are drawn on its video."""
        return [*self.tracks, *self.clip.settings.zones]

    @cached_property
    def keypoints(self) -> list[str]:
        return self.open("skeletons").read(["keypoint"])[0].to_pylist()

    def poses(self, start: int, stop: int) -> Poses:
        """The poses of frames `start` up to `stop`, in order of frame."""
        rows = StoredPoses(self._stored_poses, start, stop, self.keypoints, ["x", "y", "origin"])
        poses = Poses(rows.frame, rows.each("track", self.tracks), rows.points(), rows.spread("origin", -1, ORIGINS))
        return poses[np.argsort(poses.frame, kind="stable")]

    @cached_property
    def _stored_poses(self) -> StoredTable:
        return self.open("poses")

    @cached_property
    def size(self) -> tuple[int, int]:
        """The video's width and height. Without a video, a size that holds all the poses."""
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
                return first_frame(self.clip).rgb()
        return BLANK
