"""A clip's video with its skeletons, names and zones drawn on, to show whether the tracking is right."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from pathlib import Path

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.formats.video import read_frames, write_video
from pose_pipeline.lake.table import numbered
from pose_pipeline.pipeline.freshness.memo import fingerprint
from pose_pipeline.report.scene import BLANK_GREY, MARKED, Scene, colour, rgb

VERSION = 1
"""Raise it when the drawing changes, so that videos are made again."""
_SIDE_PX = (480, 1280)
"""The video's longer side is the recording's, but no less and no more than these."""
_FRAMES_READ = 256
_SHIFT = 4
"""OpenCV draws at positions in units of 2 ** -_SHIFT pixels."""
_WHITE, _DARK = (255, 255, 255), (20, 20, 20)
_WEIGHT = 500
_ORIGINS = ("detected", "repaired", "filled")


def update_overlay(scene: Scene, file: Path) -> None:
    """Write the video, unless the one that is there shows the same poses and outlines."""
    shown = scene.clip.settings.model_dump(mode="json", include={"zones", "arena"})
    wanted, note = fingerprint([VERSION, scene.open("poses").stamp.fingerprint, shown]), file.with_name(f".{file.stem}")
    if not (file.exists() and note.exists() and note.read_text() == wanted):
        note.unlink(missing_ok=True)
        write_video(file, overlay_frames(scene), scene.facts["fps"], crf=24)
        note.write_text(wanted)


def overlay_frames(scene: Scene) -> Iterator[Image]:
    """Every frame in RGB, so that the video's frame numbers are the recording's."""
    painter = _Painter(scene)
    time_s = np.asarray(scene.open("frames").read(["time_s"])[0])
    if scene.clip.video:
        pictures: Iterator[Image] = (frame.rgb() for frame in read_frames(scene.clip.video))
    else:
        pictures = repeat(np.full((2, 2, 3), BLANK_GREY, np.uint8))
    analysed = range(*scene.facts["analysed"])
    for frame, (at_s, poses, picture) in enumerate(
        zip(time_s, _poses(scene, painter.keypoints), pictures, strict=False)
    ):
        remark = "" if frame in analysed else "   not analysed"
        yield painter.paint(picture, poses, f"frame {frame}   {at_s:.2f} s{remark}")


def _poses(scene: Scene, keypoints: list[str]) -> Iterator[list[tuple[int, Floats, Ints]]]:
    """For each frame, each track's index, its (K, 2) points and their (K,) origins."""
    stored, count = scene.open("poses"), scene.facts["frame_count"]
    for start in range(0, count, _FRAMES_READ):
        rows = stored.between(start, start + _FRAMES_READ, ["track", "keypoint", "x", "y", "origin"])
        subjects = np.stack([np.asarray(rows["frame"]) - start, numbered(rows["track"], scene.tracks)], axis=-1)
        subjects, pose = np.unique(subjects, axis=0, return_inverse=True)
        points = np.full((len(subjects), len(keypoints), 2), np.nan)
        origins = np.full(points.shape[:2], -1)
        cell = pose, numbered(rows["keypoint"], keypoints)
        points[cell], origins[cell] = np.stack([rows["x"], rows["y"]], axis=-1), numbered(rows["origin"], _ORIGINS)
        bounds = np.searchsorted(subjects[:, 0], np.arange(min(_FRAMES_READ, count - start) + 1))
        for first, last in pairwise(bounds):
            yield [(subjects[each, 1], points[each], origins[each]) for each in range(first, last)]


class _Painter:
    def __init__(self, scene: Scene) -> None:
        skeleton = scene.open("skeletons").read(["keypoint", "parent"])
        self.keypoints: list[str] = skeleton["keypoint"].to_pylist()
        parents = numbered(skeleton["parent"], self.keypoints)
        self._limbs = np.stack([parents, np.arange(len(parents))], axis=-1)[parents >= 0]
        self._size = scene.fitted(int(np.clip(max(scene.size), *_SIDE_PX)))
        self._scale = np.divide(self._size, scene.size)
        self._unit = max(max(self._size) / 720, 1)
        self._line, self._text_px = round(self._unit + 0.3), round(12 * self._unit)
        self._tracks, self._font = scene.tracks, cv2.FontFace("sans")
        self._fixed = self._fixed_layer(scene)

    def paint(self, picture: Image, poses: list[tuple[int, Floats, Ints]], clock: str) -> Image:
        canvas = np.asarray(cv2.resize(picture, self._size), np.uint8)
        where, cover, ink = self._fixed
        pixels = canvas.reshape(-1, 3)
        pixels[where] = pixels[where] * (1 - cover) + ink
        for track, points, _ in poses:  # The names go first, so that none hides another subject's points.
            self._tag(canvas, self._tracks[track], points, 1.5, rgb(colour(track)))
        for track, points, origins in poses:
            self._pose(canvas, track, points, origins)
        self._text(canvas, clock, 8 * self._unit, self._size[1] - 8 * self._unit, _WHITE)
        return canvas

    def _pose(self, canvas: Image, track: int, points: Floats, origins: Ints) -> None:
        seen, shade = origins >= 0, rgb(colour(track))
        places = self._placed(np.where(seen[:, None], points, 0))
        limbs = list(places[self._limbs[seen[self._limbs].all(axis=1)]])
        cv2.polylines(canvas, limbs, False, shade, self._line, cv2.LINE_AA, _SHIFT)
        for place, origin in zip(places[seen].tolist(), origins[seen].tolist(), strict=True):
            self._point(canvas, place, _ORIGINS[origin], shade)

    def _point(self, canvas: Image, place: list[int], origin: str, shade: tuple[int, ...]) -> None:
        radius = round(2.2 * self._unit * 2**_SHIFT)
        if origin != "filled":
            cv2.circle(canvas, place, radius, shade, cv2.FILLED, cv2.LINE_AA, _SHIFT)
        if origin != "detected":
            cv2.circle(canvas, place, radius * 5 // 2, rgb(MARKED), self._line, cv2.LINE_AA, _SHIFT)

    def _fixed_layer(self, scene: Scene) -> tuple[Ints, Floats, Floats]:
        """The outlines and the key, drawn once: the pixels that they touch, how much they cover each, and their ink."""
        settings, (width, height), unit = scene.clip.settings, self._size, self._unit
        layers = [np.full((height, width, 3), level, np.uint8) for level in (0, 255)]
        for canvas in layers:
            for name, shape in [*settings.zones.items(), *([("", settings.arena)] if settings.arena else [])]:
                outline = self._placed(shape.outline)
                cv2.polylines(canvas, [outline], True, _DARK, 2, cv2.LINE_AA, _SHIFT)
                cv2.polylines(canvas, [outline], True, _WHITE, 1, cv2.LINE_AA, _SHIFT)
                if name:
                    self._tag(canvas, name, shape.outline, -0.35, _WHITE)
            bar = height - round(24 * unit)
            canvas[bar:] = canvas[bar:] * 0.45
            for origin, x in (("repaired", width - 140 * unit), ("filled", width - 58 * unit)):
                self._point(canvas, [int(x) << _SHIFT, int(height - 12 * unit) << _SHIFT], origin, _WHITE)
                self._text(canvas, origin, x + 11 * unit, height - 8 * unit, _WHITE)
        on_black, on_white = (layer.reshape(-1, 3).astype(np.float32) for layer in layers)
        cover = 1 - (on_white - on_black) / 255
        where = np.flatnonzero(cover.any(axis=1))
        return where, cover[where], on_black[where]

    def _tag(self, canvas: Image, name: str, points: Floats, raised: float, fill: tuple[int, ...]) -> None:
        """A name on a plate, `raised` text heights above the top of `points`."""
        size, pad = self._text_px, round(3 * self._unit)
        x, y = self._placed(np.array([np.nanmean(points[:, 0]), np.nanmin(points[:, 1])])) / 2**_SHIFT
        width = cv2.getTextSize(self._size, name, (0, 0), self._font, size, _WEIGHT)[2]
        left, base = round(x - width / 2), max(round(y - raised * size), size)
        cv2.rectangle(canvas, (left - pad, base - size), (left + width + pad, base + pad), fill, cv2.FILLED)
        self._text(canvas, name, left, base, _DARK)

    def _text(self, canvas: Image, text: str, x: float, y: float, ink: tuple[int, ...]) -> None:
        cv2.putText(canvas, text, (round(x), round(y)), ink, self._font, self._text_px, _WEIGHT)

    def _placed(self, points: Floats) -> Ints:
        """Points of the recording as OpenCV's fixed-point positions on the canvas."""
        scaled = np.clip((points + 0.5) * self._scale - 0.5, -8000, 8000)
        return np.rint(scaled * 2**_SHIFT).astype(np.int32)
