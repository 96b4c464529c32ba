"""Drawn mice in a walled arena, with the nuisances of a real rig. The same seed gives the same walk in each."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

FPS = 30
SIZE, WALL = np.array([400, 300]), 36
NUISANCES = ("still", "light", "shadow", "reflection", "droppings", "bedding", "cable", "hand")
POSE = np.array([27, 0, -22])
"""The nose, centre and tail base along the body."""
HAND_FRAMES = 45


@dataclass
class Rig:
    """`shades` has a grey level for each mouse. `camera` gives the picture's shift in each frame."""

    seed: int
    nuisances: tuple = ()
    shades: tuple = (45,)
    floor: int = 185
    frames: int = 450
    camera: object = None
    paths: np.ndarray = field(init=False)
    """(frames, mice, 2) complex: each mouse's place, and the unit vector that it faces."""

    def __post_init__(self):
        moving = np.ones(self.frames)
        if "still" in self.nuisances:  # It sleeps for nine tenths of the clip, before and after a short walk.
            moving[: int(0.6 * self.frames)] = moving[int(0.7 * self.frames) :] = 0
        if "hand" in self.nuisances:
            moving[:HAND_FRAMES] = 0
        self.paths = _walk(np.random.default_rng(self.seed), moving, len(self.shades))

    @property
    def truth(self):
        """(frames, mice, 3, 2) the keypoints. A mouse is not there until the hand puts it down."""
        points = self.paths[..., :1] + self.paths[..., 1:] * POSE
        points = np.stack([points.real, points.imag], axis=-1)
        points[: HAND_FRAMES // 2 * ("hand" in self.nuisances)] = np.nan
        return points

    def images(self):
        rng = np.random.default_rng([self.seed, 1])
        ground, has = self._ground(rng), self.nuisances.__contains__
        noise = rng.normal(0, 3, (SIZE[1] + 64, SIZE[0])).astype(np.float32)
        start = self.paths[0, 0, 0]
        heap = complex(*SIZE) / 2
        clean = ground.copy()
        if has("bedding"):
            _paint(ground, _blot(heap, 20, 14, 0), self._towards_mouse(0.8))
        for t, (mice, truth) in enumerate(zip(self.paths, self.truth, strict=True)):
            place, facing = mice[0]
            if has("droppings") and t % 12 == 5:
                _paint(ground, _blot(place - 26 * facing, 4, 2, rng.uniform(0, 180)), self.shades[0])
            if has("bedding") and t % 110 == 70:  # Digging bares a patch of floor, and covers the last but one.
                ground += 0.5 * (clean - ground)
                _paint(ground, _blot(place - 14 * facing, 19, 13, rng.uniform(0, 180)), self._towards_mouse(0.85))
            image = ground.copy()
            for (place, facing), shade, pose in zip(mice, self.shades, truth, strict=True):
                if np.isfinite(pose).all():
                    self._draw_mouse(image, place, facing, shade, t)
            if has("hand") and t < HAND_FRAMES:
                tip = start + (1 - np.sin(np.pi * (t + 4) / (HAND_FRAMES + 3)) ** 0.5) * (SIZE[1] + 60) * 1j
                arm = np.maximum(_stroke([tip + 30j, tip + 60 + 400j], 38), _blot(tip, 42, 30, 90))
                _paint(image, arm, self._towards_mouse(0.9))
            if has("light"):
                image *= 1 - t / self.frames * np.linspace(0.3, 0.6, SIZE[0], dtype=np.float32)
            if self.camera:
                shift = np.column_stack([np.eye(2), self.camera(t)])
                image = cv2.warpAffine(image, shift, tuple(SIZE), borderMode=cv2.BORDER_REPLICATE)
            grain = noise[(top := rng.integers(64)) : top + SIZE[1]]
            yield (image + grain).clip(0, 255).astype(np.uint8)

    def _towards_mouse(self, share):
        return self.floor + share * (self.shades[0] - self.floor)

    def _ground(self, rng):
        grain = gaussian_filter(rng.normal(size=SIZE[::-1]), 2)
        ground = np.full(SIZE[::-1], 0.8 * self.floor)
        ground[WALL:-WALL, WALL:-WALL] = self.floor
        return (ground + 6 * grain / grain.std()).astype(np.float32)

    def _draw_mouse(self, image, place, facing, shade, t):
        angle = np.degrees(np.angle(facing))
        body = np.maximum(_blot(place - 2 * facing, 20, 11, angle), _blot(place + 16 * facing, 11, 6, angle))
        tail = _stroke(place - facing * (20 + np.arange(5) * 9 + 0.5j * np.sin(t / 5) * np.arange(5) ** 2), 2)
        mouse = np.maximum(body, 0.7 * tail)
        if "shadow" in self.nuisances:
            away = 0.1 * (place - complex(*SIZE) / 2)
            image *= 1 - 0.4 * cv2.GaussianBlur(np.roll(mouse, (int(away.imag), int(away.real)), (0, 1)), (0, 0), 2)
        if "reflection" in self.nuisances:
            mirrored = cv2.copyMakeBorder(mouse[WALL:-WALL, WALL:-WALL], *[WALL] * 4, cv2.BORDER_REFLECT)
            _paint(image, 0.6 * mirrored, shade)
        _paint(image, mouse, shade)
        if "cable" in self.nuisances:
            head, along = place + 14 * facing, np.linspace(0, 1, 12)
            sag = 40 * np.sin(np.pi * along) * np.sin(t / 17)
            _paint(image, _stroke(head + (SIZE[0] / 2 - 20j - head) * along + sag, 4), shade)


def _walk(rng, moving, count):
    """Mice that keep near the walls, pause now and then, and follow and jostle each other."""
    half, middle = SIZE / 2 - WALL - 14, complex(*SIZE) / 2
    place = middle + 70 * np.exp(2j * np.pi * (rng.random() + np.arange(count) / count))
    facing = np.exp(2j * np.pi * rng.random(count))
    moods = gaussian_filter1d(rng.normal(size=(len(moving), 3, count)), 12, axis=0) * 6.5
    paths = []
    for mood, goes in zip(moods, moving, strict=True):
        out = place + 16 * facing - middle
        wanted = -3 * ((out.real / half[0]) ** 15 + 1j * (out.imag / half[1]) ** 15)
        wanted += (np.roll(place, 1) - place) * (mood[0] > 0) / 80
        pace = goes * np.clip(3 + 2.5 * mood[2], 0 if moving.mean() > 0.5 else 2.5, 7)
        facing = facing * np.exp(0.05j * pace * np.tanh((wanted / facing).imag + 0.3 * mood[1]))
        place = place + pace * facing
        spine = place[:, None] + facing[:, None] * np.array([-10, 2, 15])
        apart = spine[:, None, :, None] - spine[None, :, None, :]
        push = apart / (np.abs(apart) + 1e-9) * np.maximum(17 - np.abs(apart), 0) * (1 - np.eye(count))[..., None, None]
        out = place + push.sum(axis=(1, 2, 3)) / 3 - middle
        place = middle + np.clip(out.real, -half[0], half[0]) + 1j * np.clip(out.imag, -half[1], half[1])
        paths.append(np.column_stack([place, facing]))
    return np.array(paths)


def _fixed(points):
    return np.rint(16 * np.stack([np.real(points), np.imag(points)], axis=-1)).astype(np.int32)


def _blot(place, long, short, angle):
    mask = np.zeros(SIZE[::-1], np.uint8)
    cv2.ellipse(mask, _fixed(place).tolist(), (16 * long, 16 * short), angle, 0, 360, 255, -1, cv2.LINE_AA, 4)
    return mask / np.float32(255)


def _stroke(points, width):
    mask = np.zeros(SIZE[::-1], np.uint8)
    return cv2.polylines(mask, [_fixed(np.array(points))], False, 255, width, cv2.LINE_AA, 4) / np.float32(255)


def _paint(image, cover, shade):
    image += cover * (np.float32(shade) - image)
