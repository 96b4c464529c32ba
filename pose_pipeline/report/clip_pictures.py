"""The pictures of one clip: where its subjects went, how fast, and what tracking did to the raw points."""

import cv2
import numpy as np

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.lake.table import numbered
from pose_pipeline.report import time_charts
from pose_pipeline.report.html import jpeg_uri
from pose_pipeline.report.lettering import TAG_HEIGHT_EM, TAG_MARGINS_EM, shortened, width_em
from pose_pipeline.report.palette import colour, rgb
from pose_pipeline.report.scene import Scene
from pose_pipeline.report.tag_places import zone_tags
from pose_pipeline.tables.keypoint_rows import StoredPoses
from pose_pipeline.tables.settings_views import px_per_mm

_PICTURE_PX = 640
_NAME_PX, _PICTURE_EM = 11, 31
"""The size of a zone's name on a phone, and the picture's width in those units, as in `pages/style.css`."""
_OCCUPANCY_CELLS = 96
_TRACE_POINTS = 600
_EXCERPT_FRAMES = 120


def clip_pictures(scene: Scene) -> dict[str, object]:
    """The pictures, by the names that `pages/clip.html` gives them."""
    artist = _ClipArtist(scene)
    maps = {"trajectories": artist.trajectories(), "occupancy": artist.occupancy()}
    return maps | {"speeds": artist.speeds(), "excerpt": artist.excerpt(), "zone_names": _zone_names(scene)}


def _zone_names(scene: Scene) -> list[dict[str, object]]:
    """Each zone's name as shown, and its middle in per cent of the picture. The browser draws it, with its fonts."""
    zones, scale = scene.clip.settings.zones, _NAME_PX * _PICTURE_EM / scene.size[0]
    width, height = (max(round(side * scale), 1) for side in scene.size)
    shown = [shortened(name, 0.9 * _PICTURE_EM) for name in zones]
    sizes = [((width_em(name) + TAG_MARGINS_EM) * _NAME_PX, TAG_HEIGHT_EM * _NAME_PX) for name in shown]
    corners = zone_tags([zone.outline * scale for zone in zones.values()], sizes, (width, height))
    return [
        {"text": shown[zone], "middle": 100 * np.add(corner, np.divide(sizes[zone], 2)) / (width, height)}
        for zone, corner in corners.items()
    ]


class _ClipArtist:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        rows = scene.open("centres").read(["frame", "time_s", "track", "x", "y", "duration_s", "step_px", "step_s"])
        self._track = numbered(rows["track"], scene.tracks)
        self._centres = {name: np.asarray(rows[name]) for name in rows.column_names if name != "track"}
        self._size = scene.fitted(_PICTURE_PX)
        self._backdrop = cv2.resize(scene.backdrop(), self._size, interpolation=cv2.INTER_AREA)
        self._places = (np.stack([rows["x"], rows["y"]], axis=-1) + 0.5) * np.divide(self._size, scene.size) - 0.5

    def trajectories(self) -> str:
        canvas = self._backdrop.copy()
        for track in range(len(self._scene.tracks)):
            own = self._track == track
            after_gap = np.flatnonzero(np.isnan(self._centres["step_px"][own]))[1:]
            lines = np.split(np.rint(self._places[own] * 16).astype(np.int32), after_gap)
            thickness = 2 if own.sum() < 5000 else 1
            cv2.polylines(canvas, lines, False, rgb(colour(track)), thickness, cv2.LINE_AA, 4)
        return jpeg_uri(np.asarray(canvas, np.uint8), 85)

    def occupancy(self) -> str:
        """Time spent in each place by all tracks. The colour goes by its square root, so that passing through shows."""
        columns, rows = self._scene.fitted(_OCCUPANCY_CELLS)
        (width, height), (x, y) = self._size, self._places.T
        cells = np.histogram2d(y, x, (rows, columns), [(0, height), (0, width)], weights=self._centres["duration_s"])[0]
        spent = cv2.resize(
            cv2.GaussianBlur(cells.astype(np.float32), (0, 0), 1.3), self._size, interpolation=cv2.INTER_CUBIC
        )
        # One long rest would leave everywhere else dark, so the colour scale ends at a high quantile, not the maximum.
        visited = spent[spent > spent.max() / 1000]
        level = np.sqrt(np.clip(spent / (np.quantile(visited, 0.985) if len(visited) else 1), 0, 1))
        heat = cv2.cvtColor(cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
        cover = np.clip(0.7 + level, 0, 1).astype(np.float32)
        return jpeg_uri(np.asarray(cv2.blendLinear(self._backdrop, heat, 1 - cover, cover), np.uint8))

    def speeds(self) -> bytes:
        """Each track's speed over time. In a long clip it is averaged over short intervals."""
        scale, (start, stop) = px_per_mm(self._scene.clip), self._scene.facts["analysed"]
        stretch = (self._centres["frame"] - start) // -(-(stop - start) // _TRACE_POINTS)
        lines = {}
        for track in range(len(self._scene.tracks)):
            own = (self._track == track) & np.isfinite(self._centres["step_s"])
            count, time_s, step_px, step_s = (
                np.bincount(stretch[own], values[own])
                for values in (np.ones(len(own)), *(self._centres[name] for name in ("time_s", "step_px", "step_s")))
            )
            with np.errstate(invalid="ignore"):
                lines[track] = time_s / count, step_px / step_s / (scale or 1)
        return time_charts.traces(lines, f"speed ({'mm' if scale else 'px'}/s)")

    def excerpt(self) -> dict[str, object]:
        """The stretch, track and keypoint with the most repairs: the hardest test of the result."""
        scene = self._scene
        counts = scene.open("centres").read(["repaired", "filled"])
        weight = np.asarray(counts["repaired"]) + 0.1 * np.asarray(counts["filled"]) + 1e-3
        cells, cell = np.unique(
            self._centres["frame"] // _EXCERPT_FRAMES * len(scene.tracks) + self._track, return_inverse=True
        )
        stretch, track = divmod(int(cells[np.bincount(cell, weight).argmax()]), len(scene.tracks))
        start = stretch * _EXCERPT_FRAMES
        final, marked = self._final(start, track)
        keypoint = int((marked.sum(axis=0) + 1e-3 * np.isfinite(final[..., 0]).sum(axis=0)).argmax())
        time_s = np.asarray(scene.open("frames").between(start, start + _EXCERPT_FRAMES, ["time_s"])["time_s"])
        shown = np.s_[: len(time_s), keypoint]
        raw = self._raw(start, final)
        chart = time_charts.raw_and_final(time_s, raw[shown], final[shown], marked[shown], track)
        return {"track": scene.tracks[track], "keypoint": scene.keypoints[keypoint], "chart": chart}

    def _final(self, start: int, track: int) -> tuple[Floats, Bools]:
        """(T, K, 2) points, and which of the (T, K) are repaired or filled."""
        poses = self._scene.poses(start, start + _EXCERPT_FRAMES)
        own = poses[poses.track == track]
        points = np.full((_EXCERPT_FRAMES, *own.points.shape[1:]), np.nan)
        marked = np.zeros(points.shape[:2], bool)
        points[own.frame - start], marked[own.frame - start] = own.points, own.origins > 0
        return points, marked

    def _raw(self, start: int, final: Floats) -> Floats:
        """(T, K, 2): in each frame, the detector's best pose among those that lie on this subject."""
        stored, keypoints = self._scene.open("detections"), self._scene.keypoints
        rows = StoredPoses(stored, start, start + _EXCERPT_FRAMES, keypoints, ["x", "y", "source"], by="candidate")
        detected = rows.each("source", ["detector"]) == 0
        frame, points = rows.frame[detected] - start, rows.points()[detected]
        apart = np.fmin.reduce(np.linalg.norm(points - final[frame], axis=-1), axis=1)
        extent = np.nanmax(np.linalg.norm(final - final[:, :1], axis=-1), initial=20)
        raw = np.full(final.shape, np.nan)
        for each in np.flatnonzero(apart < extent / 4)[::-1]:
            raw[frame[each]] = points[each]
        return raw
