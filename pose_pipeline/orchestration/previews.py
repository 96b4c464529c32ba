"""A picture of a few kilobytes for each table: what it holds, drawn over the clip's first frame."""

from contextlib import suppress
from functools import cached_property

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.store import Lake, StoredTable
from pose_pipeline.lake.table import Table, numbered
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.stored_flow import StoredFlow

_LONGER_SIDE_PX = 240
_MOST_POINTS = 20_000
_FLOW_FRAMES = 100
_COLOURS = np.array([(230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (213, 94, 0), (204, 121, 167)])


class Previews:
    def __init__(self, lake: Lake, clip: Clip) -> None:
        self._lake, self._clip = lake, clip

    def jpeg(self, table: Table, stored: StoredTable) -> bytes:
        picture, scale = self._background
        picture = picture.copy()
        if table.name == "flow_fields":
            _draw_flow(picture, stored)
        for prefix in ("", "child_"):
            if f"{prefix}x" in table.schema.names and stored.row_count:
                _draw_points(picture, scale, stored, prefix, "track" if "track" in table.schema.names else "keypoint")
        return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()

    @cached_property
    def _background(self) -> tuple[Image, float]:
        from pose_pipeline.formats.video import read_frames

        has_frames = self._lake.file("frames", self._clip.key).exists()  # The flow stays if the frames then fail.
        facts = self._lake.open("frames" if has_frames else "flow_fields", self._clip.key).facts
        width, height = facts.get("width") or 1280, facts.get("height") or 1024
        scale = _LONGER_SIDE_PX / max(width, height)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        with suppress(UserError):
            if self._clip.video:
                first = next(read_frames(self._clip.video)).rgb()
                return np.asarray(cv2.resize(first, size, interpolation=cv2.INTER_AREA), np.uint8), scale
        return np.full((size[1], size[0], 3), 32, np.uint8), scale


def _draw_flow(picture: Image, stored: StoredTable) -> None:
    if len(flow := StoredFlow(stored).window(0, _FLOW_FRAMES)):
        fastest = np.abs(flow.steps).max(axis=0).max(axis=-1).astype(np.float32)
        heat = cv2.resize(np.sqrt(fastest / max(fastest.max(), 1)), picture.shape[1::-1])[..., None]
        picture[:] = picture * (1 - heat) + _COLOURS[0] * heat


def _draw_points(picture: Image, scale: float, stored: StoredTable, prefix: str, colour_by: str) -> None:
    rows = next(stored.batches([f"{prefix}x", f"{prefix}y", colour_by]))
    rows = rows.take(np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).astype(int)).drop_null()
    x, y = (np.floor((np.asarray(rows[axis]) + 0.5) * scale).astype(int) for axis in (0, 1))
    colour = _COLOURS[numbered(rows[2], sorted(rows[2].unique().to_pylist())) % len(_COLOURS)]
    inside = (x >= 0) & (x < picture.shape[1]) & (y >= 0) & (y < picture.shape[0])
    picture[y[inside], x[inside]] = colour[inside]
