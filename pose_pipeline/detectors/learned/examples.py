"""Making randomly augmented training crops from a few labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.detectors.crops.body import Body, Placement
from pose_pipeline.detectors.crops.views import Complexes, Picture, Shape, View
from pose_pipeline.detectors.learned.finder import Finder

FINDER_CROP = (128, 128)
EMPTY_SHARE = 0.18  # This share of the close-ups show no subject.
MINED_SCENES = 80
CLEAR_LENGTHS = 0.33  # A close-up this many body lengths from every subject's centre counts as empty.
COVERED_SHARE = 0.2  # This share of the subjects are partly occluded.
SHIFT_LENGTHS = 0.045
TURN_RADIANS = 0.18
LOG_SCALE = 0.09


@dataclass(frozen=True)
class Scene:
    picture: Picture
    poses: Complexes
    """(subjects, K) the labelled keypoints. There is at least one subject."""


class Examples:
    def __init__(self, scenes: Sequence[Scene], body: Body, mirrored: Sequence[int] | None) -> None:
        """`mirrored` renames the keypoints in a mirror image; None if mirror images are not to be used."""
        self._scenes, self._body, self._mirrored = list(scenes), body, mirrored
        self.channels = 1 if all(scene.picture.grey for scene in scenes) else 3
        self._negatives: list[tuple[Scene, Placement]] = []

    def close_up(self, rng: np.random.Generator) -> tuple[Image, Complexes]:
        """Return a close-up, misplaced a little as the finder's are, and its (K + 1,) keypoints and centre.

        The points are in crop pixels, and all NaN for a close-up that shows no subject.
        """
        body = self._body
        if rng.random() < EMPTY_SHARE:
            return _augmented(self._without_subject(rng), rng), np.full(len(body.shape) + 1, np.nan, complex)
        picture, poses, flipped = self._pick(rng)
        pose = poses[rng.integers(len(poses))]
        subject = body.place(pose)
        view = body.view(self._jittered(subject, rng))
        crop, points = self._cut(picture, view, body.close_up, flipped), view.to_crop(np.append(pose, subject.centre))
        if rng.random() < COVERED_SHARE:
            self._cover(crop, points[:-1], rng)
        return _augmented(crop, rng), points

    def mine_hard_negatives(self, finder: Finder) -> None:
        """Record the finder's strongest false peaks, so that empty close-ups can be taken there."""
        false_peaks = []
        for scene in self._scenes[:: len(self._scenes) // MINED_SCENES + 1]:
            subjects = [self._body.place(pose) for pose in scene.poses]
            for peak in finder.peaks(scene.picture, 1e-3)[: len(subjects) + 8]:
                if all(self._body.apart(peak.placement, subject) > CLEAR_LENGTHS for subject in subjects):
                    false_peaks.append((peak.strength, scene, peak.placement))
        false_peaks.sort(key=lambda negative: -negative[0])
        self._negatives = [(scene, placement) for _, scene, placement in false_peaks[: 3 * MINED_SCENES]]

    def overview(self, rng: np.random.Generator) -> tuple[Image, Complexes]:
        """A crop at the finder's scale, and the (subjects, 2) centres and gains of its subjects, in its pixels."""
        body = self._body
        picture, poses, flipped = self._pick(rng)
        subjects = [body.place(pose) for pose in poses]
        anchor = subjects[rng.integers(len(subjects))]
        turn = rng.uniform(-np.pi, np.pi) if body.turns and rng.random() < 0.7 else rng.normal(0, TURN_RADIANS / 2)
        gain = abs(anchor.gain) * np.exp(rng.uniform(-0.4, 0.4) + 1j * turn)
        step = gain * body.finder_step_px
        if rng.random() < 0.6:
            origin = anchor.centre - step * complex(*rng.uniform(0.1, 0.9, 2) * FINDER_CROP)
        else:
            origin = _anywhere(picture, flipped, rng) - step * complex(*FINDER_CROP) / 2
        view = View(origin, step)
        truth = [(view.to_crop(subject.centre), subject.gain / gain) for subject in subjects]
        return _augmented(self._cut(picture, view, FINDER_CROP, flipped), rng), np.array(truth, complex).reshape(-1, 2)

    def _pick(self, rng: np.random.Generator) -> tuple[Picture, Complexes, bool]:
        """A picture and its poses. A flipped one is mirrored about x = 0 in the poses, and by `_cut` in the pixels."""
        scene = self._scenes[rng.integers(len(self._scenes))]
        if self._mirrored is None or rng.random() < 0.5:
            return scene.picture, scene.poses, False
        return scene.picture, -scene.poses[:, self._mirrored].conj(), True

    def _cut(self, picture: Picture, view: View, shape: Shape, flipped: bool) -> Image:
        return picture.crop(view.mirrored() if flipped else view, shape, self.channels)

    def _jittered(self, subject: Placement, rng: np.random.Generator) -> Placement:
        x, y, turn, scale = np.clip(rng.normal(size=4), -2.2, 2.2) * (1.8 if rng.random() < 0.25 else 1)
        shift = complex(x, y) * SHIFT_LENGTHS * self._body.length_px * abs(subject.gain)
        turn *= TURN_RADIANS if self._body.turns else TURN_RADIANS / 2
        return Placement(subject.centre + shift, subject.gain * np.exp(scale * LOG_SCALE + 1j * turn))

    def _without_subject(self, rng: np.random.Generator) -> Image:
        """Crop a hard negative, a random place, or a subject that is far off centre or the wrong way round."""
        body = self._body
        while True:
            scene, kind = self._scenes[rng.integers(len(self._scenes))], rng.random()
            turn = np.exp(2j * np.pi * rng.random()) if body.turns else 1
            near = body.place(scene.poses[rng.integers(len(scene.poses))])
            if kind < 0.35 and self._negatives:
                scene, negative = self._negatives[rng.integers(len(self._negatives))]
                placement = self._jittered(negative, rng)
            elif kind < 0.6:
                placement = Placement(_anywhere(scene.picture, False, rng), near.gain * turn)
            elif kind < 0.8 and body.turns:
                placement = self._jittered(Placement(near.centre, -near.gain), rng)
            else:
                placement = Placement(near.centre + complex(*rng.normal(0, 0.4, 2)) * body.length_px, near.gain * turn)
            if all(
                body.apart(placement, subject) > CLEAR_LENGTHS or abs(np.angle(placement.gain / subject.gain)) > 2
                for subject in map(body.place, scene.poses)
            ):
                return scene.picture.crop(body.view(placement), body.close_up, self.channels)

    def _cover(self, crop: Image, points: Complexes, rng: np.random.Generator) -> None:
        """Hide a part of the subject behind a piece of some image, and mark the keypoints well behind it as unseen."""
        seen = points[np.isfinite(points)]
        reach = rng.uniform(0.06, 0.2, 2) * self._body.length_px / self._body.step_px
        middle = rng.choice(seen) + complex(*rng.normal(0, 0.5, 2) * reach)
        other = self._scenes[rng.integers(len(self._scenes))].picture
        view = self._body.view(Placement(_anywhere(other, False, rng), np.exp(2j * np.pi * rng.random())))
        x, y = np.arange(crop.shape[1]) - middle.real, np.arange(crop.shape[0]) - middle.imag
        behind = (x / reach[0]) ** 2 + (y[:, None] / reach[1]) ** 2 < 1
        np.copyto(crop, other.crop(view, self._body.close_up, self.channels), where=behind[..., None])
        offsets = points - middle
        points[np.hypot(offsets.real / reach[0], offsets.imag / reach[1]) < 0.85] = np.nan


def _anywhere(picture: Picture, flipped: bool, rng: np.random.Generator) -> complex:
    y, x = rng.random(2) * picture.shape
    return complex(-x if flipped else x, y)


def _augmented(crop: Image, rng: np.random.Generator) -> Image:
    """Change the crop's gamma, contrast and tint at random, and sometimes add blur or noise."""
    gamma, contrast = np.exp(rng.normal(0, [0.25, 0.2]))
    tint = np.exp(rng.normal(0, 0.08, crop.shape[2]))
    levels = (np.linspace(0, 1, 256)[:, None] ** gamma * contrast * tint + rng.normal(0, 0.05)) * 255
    pixels: Any = cv2.LUT(crop, np.clip(levels, 0, 255).astype(np.uint8)[None])
    if crop.shape[2] == 3 and rng.random() < 0.3:
        pixels = np.ascontiguousarray(pixels[..., rng.permutation(3)])
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.3))
    if rng.random() < 0.2:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(1, 6)
        pixels = np.clip(pixels + noise, 0, 255).astype(np.uint8)
    return pixels.reshape(crop.shape)
