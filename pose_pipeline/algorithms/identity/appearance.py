"""What subjects look like, and how far that tells them apart in this clip."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.identity.tracklets import LONGEST, Tracklets
from pose_pipeline.algorithms.numerics.geometry import known_mean, known_quantile, lengths, pairs_by_frame
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.skeleton import Skeleton

MOST_LIMBS = 12
ALONG = np.linspace(0.25, 0.75, 6)
AROUND = 0.025 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
"""Where a limb's colour is read: at these shares of its length, and around each by these shares of the size."""
MOST_EVIDENCE = 5.0
MEMORY = 200.0
"""A subject's look is a mean over about this many samples, so that it can follow a change of light."""


def describe(points: Floats, skeleton: Skeleton, size_px: float, image: Image | None) -> Floats:
    """(N, D) for (N, K, 2) poses: their limbs' log lengths and, given an image, the colours of each limb's halves."""
    edges = np.array(skeleton.edges[:: len(skeleton) // (MOST_LIMBS + 1) + 1] or [(0, 0)])
    start, end = points[:, edges[:, 0]], points[:, edges[:, 1]]
    shape = np.log(lengths(end - start) + 0.05 * size_px)
    if image is None:
        return shape
    spots = (start[:, :, None] + ALONG[:, None] * (end - start)[:, :, None])[:, :, :, None] + AROUND * size_px
    x, y = np.moveaxis(np.clip(np.nan_to_num(spots), 0, np.array(image.shape[1::-1]) - 1).astype(int), -1, 0)
    pixels = np.atleast_3d(image)[y, x].reshape(*shape.shape, 2, len(ALONG) * len(AROUND) // 2, -1)
    # In logs, a change of light shifts all colours alike, and is about as large as a change of size.
    colours = np.log(pixels.mean(axis=3) + 16) + 0 * shape[..., None, None]
    return np.column_stack([shape, colours.reshape(len(points), -1)])


class LookBook:
    """Sums descriptions over the two halves of each tracklet."""

    def __init__(self, tracklets: Tracklets) -> None:
        self._tracklets = tracklets
        self._sums: Floats | None = None

    def add(self, tracklet: Ints, frame: Ints, descriptions: Floats) -> None:
        if self._sums is None:
            self._sums = np.zeros((len(self._tracklets), 2, descriptions.shape[1], 2), np.float32)
        half = (frame > self._tracklets.frames[tracklet, ::2].mean(axis=1)).astype(int)
        np.add.at(self._sums, (tracklet, half), np.stack([np.nan_to_num(descriptions), np.isfinite(descriptions)], -1))

    def looks(self) -> "Looks | None":
        """None if the clip cannot say how much one subject's look varies, and how much that of two differs."""
        if self._sums is None:
            return None
        each, total, counts = self._tracklets, self._sums[..., 0], self._sums[..., 1]
        with np.errstate(invalid="ignore"):
            halves, means = total / counts, total.sum(axis=1) / counts.sum(axis=1)
        samples = counts.sum(axis=1).max(axis=1)
        solid = np.flatnonzero((samples >= 2) & (each.evidence > 0))
        one, other = pairs_by_frame(*[each.frames[solid, 0] // LONGEST] * 2)
        one, other = solid[one], solid[other]
        together = (one < other) & (each.frames[other, 0] <= each.frames[one, -1])
        if not together.any():
            return None
        # The median of a squared normal is 0.455 of its variance. Looks drift, so the halves understate the spread.
        within = 2 * known_quantile((halves[solid, 0] - halves[solid, 1]) ** 2, 0.5) / 0.455 + 0.01**2
        between = known_mean((means[one[together]] - means[other[together]]) ** 2, axis=0)
        telling = between > 2 * within
        if not telling.any():
            return None
        return Looks(means[:, telling], samples * (0.5 + 0.5 * each.apart), within[telling], between[telling])


@dataclass(frozen=True)
class Looks:
    """Each tracklet's mean description. A subject's look is (D + 1,): such a mean, and the samples behind it."""

    means: Floats
    """(N, D)"""
    samples: Floats
    within: Floats
    between: Floats
    """(D,) the variance of the difference between two looks of one subject, and of two subjects."""

    @property
    def dimensions(self) -> int:
        return len(self.within)

    def likeness(self, looks: Floats, tracklet: int) -> Floats:
        """(...) the log odds that the tracklet shows the same subject as each of (..., D + 1) looks."""
        squared = (looks[..., :-1] - self.means[tracklet]) ** 2
        odds = 0.5 * np.log(self.between / self.within)
        odds = odds - 3 * (np.log1p(squared / (5 * self.within)) - np.log1p(squared / (5 * self.between)))
        # The dimensions are far from independent.
        total = np.clip(np.nansum(odds, axis=-1) / np.sqrt(self.dimensions), -MOST_EVIDENCE, MOST_EVIDENCE)
        samples = np.minimum(looks[..., -1], self.samples[tracklet])
        return total * samples / (samples + 0.5)

    def updated(self, looks: Floats, tracklet: int) -> Floats:
        old, samples = np.where(looks[:, -1:] > 0, looks[:, :-1], np.nan), looks[:, -1:] + self.samples[tracklet]
        new = self.means[tracklet]
        blended = old + (new - old) * self.samples[tracklet] / np.maximum(samples, 1e-9)
        return np.column_stack([np.where(np.isnan(blended), np.fmax(old, new), blended), np.minimum(samples, MEMORY)])
