"""Rendered clips with known truth, each made to trouble one part of tracking."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

FPS = 30
ANIMAL = Skeleton(
    ("trunk", "nose", "earL", "earR", "hipL", "hipR", "rump", "tail"),
    ((0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (0, 6), (6, 7)),
    ((2, 3), (4, 5)),
)
SHAPE = np.array([(0, 0), (36, 0), (20, -10), (20, 10), (-16, -13), (-16, 13), (-34, 0), (-70, 0)], float)
BOX = Skeleton(("top_left", "bottom_right"), ((0, 1),))
PAW = Skeleton((*ANIMAL.keypoints, "paw"), (*ANIMAL.edges, (0, 8)), ANIMAL.mirror_pairs)


@dataclass(frozen=True)
class Scene:
    skeleton: Skeleton
    images: list
    points: np.ndarray
    """(T, subjects, K, 2) the truth."""
    detections: Candidates

    @cached_property
    def flow(self):
        return optical_flow(self.images)

    @cached_property
    def truth(self):
        return from_dense(self.points)


def tussle(seed, frames=400, count=2, faults=1.0, size=(384, 288)):
    """Look-alike animals that chase and circle each other, and a detector that gets confused when they are close."""
    rng = np.random.default_rng(seed)
    centre, heading = _chase(rng, frames, count, np.array(size))
    points = _posed(centre, heading)
    return Scene(ANIMAL, _animals(rng, centre, heading, size), points, _confused(rng, points, faults))


def beating_limb(seed, frames=150, amplitude_px=14.0, noise_px=0.7, beats=slice(None), size=(320, 192)):
    """A thin leg that beats at a fifth of the frame rate in the frames `beats`, on a slowly walking body."""
    rng = np.random.default_rng(seed)
    t = np.arange(frames)
    centre = np.stack([110 + 0.6 * t, np.full(frames, 70.0)], axis=1)[:, None]
    swing = np.zeros(frames)
    swing[beats] = amplitude_px * np.sin(2 * np.pi * t / 5 + rng.uniform(0, 2 * np.pi))[beats]
    paw = centre + np.stack([swing, np.full(frames, 45.0)], axis=1)[:, None]
    images = _animals(rng, centre, np.zeros((frames, 1)), size)
    for image, start, end in zip(images, centre[:, 0], paw[:, 0], strict=True):
        _line(image, start + np.array([0, 12]), end, 2)
    points = np.concatenate([_posed(centre, np.zeros((frames, 1))), paw[:, :, None]], axis=2)
    return Scene(PAW, images, points, _noisy(rng, points, noise_px))


def leap(seed, frames=150, distance_px=150.0, duration=1, back_after=None, noise_px=0.7, size=(416, 160)):
    """A walking animal that leaps in `duration` frames, and perhaps leaps back."""
    rng = np.random.default_rng(seed)
    t = np.arange(frames)
    flight = np.clip((t - 60) / duration, 0, 1) - np.clip((t - 60 - (back_after or frames)) / duration, 0, 1)
    centre = np.stack([90 + 0.5 * t + distance_px * flight, np.full(frames, 80.0)], axis=1)[:, None]
    points = _posed(centre, heading := np.zeros((frames, 1)))
    return Scene(ANIMAL, _animals(rng, centre, heading, size), points, _noisy(rng, points, noise_px))


def street(seed, frames=100, count=8, size=(480, 288)):
    """Walkers of different heights who pass behind each other, as the noisy and cluttered boxes of a weak detector."""
    rng = np.random.default_rng(seed)
    height = np.sort(rng.uniform(90, 200, count))
    pace = rng.choice([-1, 1], count) * height * rng.uniform(0.022, 0.032, count)
    x = rng.uniform(0, size[0], count) + pace * (np.arange(frames)[:, None] - rng.uniform(0, frames, count))
    middle = np.stack([x, np.broadcast_to(90 + height / 3, x.shape)], axis=-1)
    half = np.stack([0.2 * height, 0.5 * height], axis=-1)
    points = np.stack([middle - half, middle + half], axis=2)
    points[(x < 0) | (x > size[0])] = np.nan
    ground, images = _texture(rng, size, 150, 25), []
    clothes = [_texture(rng, (int(0.3 * h), int(h)), 0, 15) + rng.uniform(40, 200, 2).repeat(h)[::2][: int(h), None]
               for h in height.astype(int)]  # fmt: skip
    for places in middle:
        image = ground.copy()
        for sprite, place in zip(clothes, places, strict=True):
            _paste(image, sprite, np.ones_like(sprite), place, 0.0)
        images.append(image.clip(0, 255).astype(np.uint8))
    hidden = np.triu(np.ones((count, count)), 1) * np.clip(
        1 - np.abs(x[..., None] - x[:, None]) / half[:, 0] / 1.5, 0, 1
    )
    frame, who = np.nonzero(np.isfinite(points[:, :, 0, 0]) & (rng.random(x.shape) < 0.92 - 1.5 * hidden.max(axis=2)))
    extra = rng.integers(len(frame), size=len(frame) // 4)
    frame, who, clutter = (
        np.append(frame, frame[extra]),
        np.append(who, who[extra]),
        np.arange(len(frame) + len(extra)) >= len(frame),
    )
    shift = rng.normal(size=(len(who), 2)) * np.where(clutter, 0.18, 0.04)[:, None] * height[who, None]
    scale = np.exp(rng.normal(size=len(who)) * np.where(clutter, 0.3, 0.1) - 0.3 * clutter)[:, None]
    boxes = (middle[frame, who] + shift)[:, None] + np.array([[-1], [1]]) * (half[who] * scale)[:, None]
    score = np.where(clutter, rng.uniform(0.02, 0.4, len(who)), rng.uniform(0.1, 0.8, len(who)))
    return Scene(BOX, images, points, Candidates.of(boxes, frame=frame, confidence=score[:, None]))


def _chase(rng, frames, count, size):
    """Each heads for the next one's rump, wanders, and turns from the walls; their bodies push each other apart."""
    centre, heading = np.zeros((frames, count, 2)), np.zeros((frames, count))
    place, angle = rng.uniform(0.25, 0.75, (count, 2)) * size, rng.uniform(-np.pi, np.pi, count)
    mood = gaussian_filter(rng.normal(size=(frames, 3, count)), (12, 0, 0)) * 6.5
    for t in range(frames):
        ahead = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        wanted = np.roll(place - 30 * ahead, 1, axis=0) - place
        wanted = wanted * (mood[t, 0, :, None] > -0.3) / 60 + ((size / 2 - place) / (size / 2 - 55)) ** 5 * 3
        turn = ahead[:, 0] * wanted[:, 1] - ahead[:, 1] * wanted[:, 0] + 0.4 * mood[t, 1]
        angle = angle + 0.16 * np.tanh(turn)
        apart = place[:, None] - place
        distance = np.linalg.norm(apart, axis=2, keepdims=True) + 1e-9
        push = (apart / distance * np.maximum(36 - distance, 0)).sum(axis=1) / 2
        place = np.clip(place + ahead * np.clip(3 + 2.5 * mood[t, 2, :, None], 0, 8) + push, 40, size - 40)
        centre[t], heading[t] = place, angle
    return centre, heading


def _posed(centre, heading):
    turned = (SHAPE @ (1, 1j)) * np.exp(1j * heading)[..., None]
    return centre[:, :, None] + np.stack([turned.real, turned.imag], axis=-1)


def _animals(rng, centre, heading, size):
    ground, fur, body = _texture(rng, size, 190, 14), _texture(rng, (76, 34), 75, 12), np.zeros((34, 76), np.float32)
    cv2.ellipse(body, (38, 17), (36, 15), 0, 0, 360, 1.0, -1)
    images = []
    for places, angles, poses in zip(centre, heading, _posed(centre, heading), strict=True):
        image = ground.copy()
        for place, angle, pose in zip(places, angles, poses, strict=True):
            _line(image, pose[6], pose[7], 2)
            _paste(image, fur, body, place, angle)
        images.append(image.clip(0, 255).astype(np.uint8))
    return images


def _texture(rng, size, level, contrast):
    grain = gaussian_filter(rng.normal(size=size[::-1]), 3)
    return (level + contrast * grain / grain.std()).astype(np.float32)


def _paste(image, sprite, mask, place, angle):
    middle = (np.array(sprite.shape[::-1]) - 1) / 2
    move = cv2.getRotationMatrix2D(tuple(middle), -np.degrees(angle), 1)
    move[:, 2] += place - middle
    cover, paint = (cv2.warpAffine(np.float32(each), move, image.shape[::-1]) for each in (mask, sprite * mask))
    image += paint - cover * image


def _line(image, start, end, thickness):
    start, end = (tuple(np.rint(16 * each).astype(int).tolist()) for each in (start, end))
    cv2.line(image, start, end, 70, thickness, cv2.LINE_AA, 4)


def _noisy(rng, points, noise_px):
    seen = points + rng.normal(0, noise_px, points.shape)
    return Candidates.of(seen.reshape(-1, *points.shape[2:]), frame=np.arange(len(points)).repeat(points.shape[1]))


def _confused(rng, points, faults):
    """Runs of missed, flipped, partial, doubled and mixed-up poses, five times as often when animals are close."""
    frames, count = points.shape[:2]
    seen = points + rng.normal(0, 1.2, points.shape) + gaussian_filter(rng.normal(0, 4, points.shape), (2, 0, 0, 0))
    seen = np.concatenate([seen, np.full_like(seen, np.nan)], axis=1)
    confidence = rng.uniform(0.7, 1, seen.shape[:3])
    apart = np.linalg.norm(points[:, :, None, 0] - points[:, None, :, 0], axis=-1) + 1e6 * np.eye(count)
    for t, who in np.argwhere(rng.random((frames, count)) < faults * np.where(apart.min(axis=2) < 60, 0.15, 0.03)):
        run, front = slice(t, t + rng.integers(1, 9)), (SHAPE[:, 0] > 0) ^ (rng.random() < 0.5)
        confidence[run, who] *= 0.7
        match rng.integers(5):
            case 0:
                seen[run, who] = np.nan
            case 1:
                seen[run, who] = 2 * points[run, who, :1] - points[run, who] + rng.normal(0, 3, SHAPE.shape)
            case 2:
                seen[run, who, front] = np.nan
            case 3:
                seen[run, count + who, front] = points[run, who][:, front] + rng.normal(0, 10, 2)
                confidence[run, count + who] *= 0.7
            case 4:
                seen[run, who, front] = points[run, apart[t, who].argmin()][:, front]
    frame = np.arange(frames).repeat(2 * count)
    return Candidates.of(seen.reshape(len(frame), -1, 2), frame=frame, confidence=confidence.reshape(len(frame), -1))
