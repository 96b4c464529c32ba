"""Drawing skeletons, names and zones on a frame."""

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.lake.table import numbered
from pose_pipeline.report.lettering import tag_picture
from pose_pipeline.report.palette import FAINT, MARKED, colour, rgb
from pose_pipeline.report.scene import ORIGINS, Poses, Scene
from pose_pipeline.report.tag_places import SubjectTags, zone_tags

_SIDE_PX = (480, 1280)
"""The video's longer side is the recording's, but no less and no more than these."""
_SHIFT = 4
"""OpenCV draws at positions in units of 2 ** -_SHIFT pixels."""
_WHITE, _DARK = (255, 255, 255), (20, 20, 20)
_FONT_WEIGHT = 500


class Painter:
    def __init__(self, scene: Scene) -> None:
        parents = numbered(scene.open("skeletons").read(["parent"])[0], scene.keypoints)
        self._limbs = np.stack([parents, np.arange(len(parents))], axis=-1)[parents >= 0]
        self._size = scene.fitted(int(np.clip(max(scene.size), *_SIDE_PX)))
        self._scale = np.divide(self._size, scene.size)
        self._unit = max(max(self._size) / 720, 1)
        self._line, self._text_px = round(self._unit + 0.3), round(12 * self._unit)
        self._font, self._bar_px = cv2.FontFace("sans"), min(round(24 * self._unit), self._size[1] // 2)
        self._room = self._size[0], self._size[1] - self._bar_px
        self._tags = [self._tag(name, rgb(colour(track)), 0.5) for track, name in enumerate(scene.tracks)]
        self._tag_places = SubjectTags(np.array([tag.shape[1::-1] for tag in self._tags], float), self._room)
        self._fixed = self._fixed_layer(scene)

    def place_tags(self, poses: Poses) -> Ints:
        """The corner of each pose's tag. Unlike `paint`, this must be called for the frames in their order."""
        return self._tag_places.place(poses.track, self._scaled(poses.points))

    def paint(self, picture: Image, poses: Poses, tag_corners: Ints, clock: str) -> Image:
        canvas = np.asarray(cv2.resize(picture, self._size), np.uint8)
        bar = canvas[-self._bar_px :]
        cv2.convertScaleAbs(bar, bar, 0.45)
        where, alpha, ink = self._fixed
        pixels = canvas.reshape(-1, 3)
        pixels[where] = pixels[where] * (1 - alpha) + ink
        # The names go first, so that none hides another subject's points.
        for track, points, corner in zip(poses.track, self._scaled(poses.points), tag_corners, strict=True):
            self._tie(canvas, track, points, corner)
        for track, corner in zip(poses.track, tag_corners.tolist(), strict=True):
            _paste(canvas, self._tags[track], *corner)
        for track, points, origins in zip(poses.track, poses.points, poses.origins, strict=True):
            self._pose(canvas, track, points, origins)
        self._text(canvas, clock, 8 * self._unit, self._size[1] - 8 * self._unit, _WHITE)
        return canvas

    def _tie(self, canvas: Image, track: int, points: Floats, corner: Ints) -> None:
        """A line from a tag to its subject's nearest point, which tells whose it is in a crowd."""
        middle = corner + np.array(self._tags[track].shape[1::-1]) // 2
        nearest = points[np.fmin(np.hypot(*(points - middle).T), np.inf).argmin()]
        cv2.line(canvas, middle.tolist(), np.rint(nearest).astype(int).tolist(), rgb(FAINT), 1, cv2.LINE_AA)

    def _pose(self, canvas: Image, track: int, points: Floats, origins: Ints) -> None:
        seen, shade = origins >= 0, rgb(colour(track))
        places = self._placed(np.where(seen[:, None], points, 0))
        limbs = list(places[self._limbs[seen[self._limbs].all(axis=1)]])
        cv2.polylines(canvas, limbs, False, shade, self._line, cv2.LINE_AA, _SHIFT)
        for place, origin in zip(places[seen].tolist(), origins[seen].tolist(), strict=True):
            self._point(canvas, place, ORIGINS[origin], shade)

    def _point(self, canvas: Image, place: list[int], origin: str, shade: tuple[int, ...]) -> None:
        radius = round(2.2 * self._unit * 2**_SHIFT)
        if origin != "filled":
            cv2.circle(canvas, place, radius, shade, cv2.FILLED, cv2.LINE_AA, _SHIFT)
        if origin != "detected":
            cv2.circle(canvas, place, radius * 5 // 2, rgb(MARKED), self._line, cv2.LINE_AA, _SHIFT)

    def _fixed_layer(self, scene: Scene) -> tuple[Ints, Floats, Floats]:
        """The outlines and the legend, drawn once: the pixels that they touch, and their alpha and colour there."""
        settings, (width, height), unit = scene.clip.settings, self._size, self._unit
        layers = [np.full((height, width, 3), level, np.uint8) for level in (0, 255)]
        outlines = [zone.outline for zone in settings.zones.values()]
        tags = [self._tag(name, _WHITE, 0.9) for name in settings.zones]
        sizes = [(tag.shape[1], tag.shape[0]) for tag in tags]
        corners = zone_tags([self._scaled(outline) for outline in outlines], sizes, self._room)
        for canvas in layers:
            for outline in map(self._placed, [*outlines, *([settings.arena.outline] if settings.arena else [])]):
                cv2.polylines(canvas, [outline], True, _DARK, 2, cv2.LINE_AA, _SHIFT)
                cv2.polylines(canvas, [outline], True, _WHITE, 1, cv2.LINE_AA, _SHIFT)
            for zone, corner in corners.items():
                _paste(canvas, tags[zone], *corner)
            for origin, x in (("repaired", width - 140 * unit), ("filled", width - 58 * unit)):
                self._point(canvas, [int(x) << _SHIFT, int(height - 12 * unit) << _SHIFT], origin, _WHITE)
                self._text(canvas, origin, x + 11 * unit, height - 8 * unit, _WHITE)
        on_black, on_white = (layer.reshape(-1, 3).astype(np.float32) for layer in layers)
        alpha = 1 - (on_white - on_black) / 255
        where = np.flatnonzero(alpha.any(axis=1))
        return where, alpha[where], on_black[where]

    def _tag(self, name: str, fill: tuple[int, ...], most_share: float) -> Image:
        """The picture of a name, no wider than that share of the video."""
        most_px = max(round(most_share * self._size[0]), 1)
        return tag_picture(name, self._text_px, most_px, _DARK, fill)[: self._room[1]]

    def _text(self, canvas: Image, text: str, x: float, y: float, ink: tuple[int, ...]) -> None:
        cv2.putText(canvas, text, (round(x), round(y)), ink, self._font, self._text_px, _FONT_WEIGHT)

    def _placed(self, points: Floats) -> Ints:
        """Points of the recording as OpenCV's fixed-point positions on the canvas."""
        return np.rint(self._scaled(points) * 2**_SHIFT).astype(np.int32)

    def _scaled(self, points: Floats) -> Floats:
        return np.clip((points + 0.5) * self._scale - 0.5, -8000, 8000)


def _paste(canvas: Image, tag: Image, left: int, top: int) -> None:
    under = canvas[top : top + tag.shape[0], left : left + tag.shape[1]]
    under[:] = tag[: under.shape[0], : under.shape[1]]
