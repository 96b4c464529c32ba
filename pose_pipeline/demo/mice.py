"""Drawn mice that wander about an arena, with their true poses and simulated predictions."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from pose_pipeline.core.arrays import Floats, Image

KEYPOINTS = ("nose", "left_ear", "right_ear", "back", "tail_base")
_BODY = np.array([(30, 0), (15, -10), (15, 10), (-3, 0), (-27, 0)], float)
"""Keypoints in the mouse's own frame, which faces +x; seen from above, its left is then -y."""
_SPRITE_PX = 96


def wander(rng: np.random.Generator, frames: int, mice: int, size: tuple[int, int], speed_px: float = 2.5) -> Floats:
    """(frames, mice, 3) x, y and heading. They circle the arena, spaced apart, at a changing pace and radius."""

    def drift() -> Floats:
        noise = gaussian_filter1d(rng.normal(size=(frames + 1, mice)), 18, axis=0, mode="wrap")
        return np.tanh(noise * 8)

    half = np.array(size) / 2
    reach = half - 45
    pace = speed_px / reach.mean() * (1 + 0.5 * drift())
    angle = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(mice) / mice + np.cumsum(pace, axis=0)
    centre = half + reach * (0.8 + 0.2 * drift())[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    step = np.diff(centre, axis=0)
    return np.concatenate([centre[:-1], np.arctan2(step[..., 1], step[..., 0])[..., None]], axis=-1)


def true_poses(paths: Floats) -> Floats:
    """Return the (frames, mice, keypoints, 2) keypoints of mice that follow the `paths` from `wander`."""
    turned = (_BODY @ (1, 1j)) * np.exp(1j * paths[..., 2:])
    return paths[..., None, :2] + np.stack([turned.real, turned.imag], axis=-1)


def noisy_predictions(rng: np.random.Generator, truth: Floats) -> tuple[Floats, Floats]:
    """Points and confidences with a network's usual faults: jitter, jumps, swapped ears, gaps and no identities."""
    points = truth + rng.normal(0, 1.5, truth.shape)
    confidence = rng.uniform(0.85, 1, truth.shape[:-1])
    jumped = rng.random(confidence.shape) < 0.015
    points[jumped] += rng.normal(0, 25, (jumped.sum(), 2))
    swapped = rng.random(truth.shape[:2]) < 0.03
    points[swapped, 1:3] = points[swapped, 2:0:-1]
    points[rng.random(confidence.shape) < 0.02] = np.nan
    order = rng.random(truth.shape[:2]).argsort(axis=1)
    return np.take_along_axis(points, order[..., None, None], axis=1), confidence


def render(rng: np.random.Generator, paths: Floats, size: tuple[int, int]) -> Iterator[Image]:
    """Draw grey frames. The floor and fur are textured, because optical flow needs texture."""
    floor = np.clip(205 + 45 * gaussian_filter(rng.normal(size=size[::-1]), 2), 0, 255).astype(np.uint8)
    sprites = [_sprite(rng, shade) for shade in np.linspace(55, 100, paths.shape[1])]
    for places in paths:
        image = floor
        for (x, y, heading), sprite in zip(places, sprites, strict=True):
            placing = cv2.getRotationMatrix2D((_SPRITE_PX / 2, _SPRITE_PX / 2), -np.degrees(heading), 1)
            placing[:, 2] += x - _SPRITE_PX / 2, y - _SPRITE_PX / 2
            fur, cover = cv2.split(cv2.warpAffine(sprite, placing, size))
            image = np.asarray(cv2.add(cv2.multiply(image, 255 - cover, scale=1 / 255), fur), np.uint8)
        yield image


def _sprite(rng: np.random.Generator, shade: float) -> Image:
    """Draw a mouse in two channels: its shade multiplied by its opacity, and its opacity."""
    cover = np.zeros((_SPRITE_PX, _SPRITE_PX), np.uint8)
    nose, left_ear, right_ear, back, tail_base = (_BODY + _SPRITE_PX // 2).astype(int).tolist()
    cv2.ellipse(cover, back, (24, 13), 0, 0, 360, 255, -1, cv2.LINE_AA)
    cv2.ellipse(cover, (nose[0] - 13, nose[1]), (13, 8), 0, 0, 360, 255, -1, cv2.LINE_AA)
    cv2.line(cover, tail_base, (2, tail_base[1]), 255, 2, cv2.LINE_AA)
    fur = shade + 110 * gaussian_filter(rng.normal(size=cover.shape), 2)
    for ear in (left_ear, right_ear):
        cv2.circle(cover, ear, 5, 255, -1, cv2.LINE_AA)
        cv2.circle(fur, ear, 4, shade + 60, -1)
    return np.dstack([(np.clip(fur, 0, 255) * cover / 255).astype(np.uint8), cover])
