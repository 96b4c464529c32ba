"""Calibrated cameras: reading them, projecting into them and triangulating from them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats

QUALISYS_UNITS_PER_PX = 64


@dataclass(frozen=True)
class Camera:
    matrix: Floats
    pose: Floats
    """(3, 4) the rotation and translation from the world to the camera."""
    distortions: Floats
    size: tuple[int, int]

    def project(self, points: Floats) -> Floats:
        """Return the pixels of (..., 3) points."""
        seen = points.reshape(-1, 3) @ self.pose[:, :3].T + self.pose[:, 3]
        pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), self.matrix, self.distortions)[0]
        return pixels.reshape(*points.shape[:-1], 2)

    def rays(self, pixels: Floats) -> Floats:
        """Return where the rays of (..., 2) pixels meet the plane at a depth of 1."""
        flat = pixels.reshape(-1, 1, 2).astype(float)
        return cv2.undistortPoints(flat, self.matrix, self.distortions).reshape(pixels.shape)


def read_anipose(path: Path) -> dict[str, Camera]:
    return {
        each["name"]: Camera(
            np.array(each["matrix"]),
            np.column_stack([cv2.Rodrigues(np.array(each["rotation"]))[0], each["translation"]]),
            np.array(each["distortions"]),
            tuple(each["size"]),
        )
        for each in tomllib.loads(path.read_text()).values()
        if "matrix" in each
    }


def read_qualisys(path: Path) -> list[Camera]:
    """Qualisys gives each camera's position, and axes with y up and z backwards."""
    cameras = []
    for camera in ElementTree.parse(path).iter("camera"):
        lens, place, view = (
            {name: float(value) for name, value in next(camera.iter(tag)).items()}
            for tag in ("intrinsic", "transform", "fov_video")
        )
        fx, fy, x, y = (
            lens[kind + axis] / QUALISYS_UNITS_PER_PX for kind in ("focalLength", "centerPoint") for axis in "UV"
        )
        rotation = np.diag([1, -1, -1]) @ [[place[f"r{row}{column}"] for column in "123"] for row in "123"]
        pose = np.column_stack([rotation, -rotation @ [place[axis] for axis in "xyz"]])
        distortions = np.array([lens[f"{kind}Distortion{order}"] for kind in ("radial", "tangental") for order in "12"])
        size = int(view["right"]) + 1, int(view["bottom"]) + 1
        cameras.append(Camera(np.array([(fx, 0, x), (0, fy, y), (0, 0, 1)]), pose, distortions, size))
    return cameras


def triangulate(cameras: Sequence[Camera], pixels: Floats) -> Floats:
    """Return the (..., 3) least-squares points of (cameras, ..., 2) pixels, or NaN where fewer than two see one."""
    rows = np.concatenate(
        [
            camera.rays(seen)[..., None] * camera.pose[2] - camera.pose[:2]
            for camera, seen in zip(cameras, pixels, strict=True)
        ],
        axis=-2,
    )
    enough = np.isfinite(pixels[..., 0]).sum(axis=0) >= 2
    rows = np.nan_to_num(rows[enough])
    normal = rows[..., :3].swapaxes(1, 2) @ rows
    points = np.full((*enough.shape, 3), np.nan)
    points[enough] = np.linalg.solve(normal[..., :3], -normal[..., 3:])[..., 0]
    return points


def reprojection_px(cameras: Sequence[Camera], pixels: Floats) -> Floats:
    """Return the (cameras, ...) distance from each pixel to its triangulated point's image."""
    points = triangulate(cameras, pixels)
    return np.linalg.norm([camera.project(points) for camera in cameras] - pixels, axis=-1)
