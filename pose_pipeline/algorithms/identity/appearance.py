"""Describing subjects by limb lengths and colours, and measuring how well that tells them apart in a clip."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.identity.tracklets import MAX_LENGTH, Tracklets
from pose_pipeline.algorithms.numerics.geometry import known_mean, known_quantile, lengths, pairs_by_frame
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.skeleton import Skeleton

MAX_COLOURED_LIMBS = 12
ALONG_LIMB = np.linspace(0.25, 0.75, 6)
PATCH_OFFSETS = 0.025 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
"""A limb's colour is read at the shares `ALONG_LIMB` of its length, and at these offsets in subject sizes."""
LENGTHS_ALONE = 0.5
"""Without colours, unlike limb lengths count for this share of their log odds, as they change with the view."""
MEMORY_SAMPLES = 200.0
"""A subject's descriptor averages about this many samples, so that it can follow a change of light."""


def describe(points: Floats, skeleton: Skeleton, size_px: float, image: Image | None) -> Floats:
    """(N, D) for (N, K, 2) poses: their limbs' log lengths and, given an image, the colours of each limb's halves."""
    stride = 1 if image is None else len(skeleton) // (MAX_COLOURED_LIMBS + 1) + 1
    edges = np.array(skeleton.edges[::stride] or [(0, 0)])
    start, end = points[:, edges[:, 0]], points[:, edges[:, 1]]
    shape = np.log(lengths(end - start) + 0.05 * size_px)
    if image is None:
        return shape
    on_limb = start[:, :, None] + ALONG_LIMB[:, None] * (end - start)[:, :, None]
    spots = on_limb[:, :, :, None] + PATCH_OFFSETS * size_px
    x, y = np.moveaxis(np.clip(np.nan_to_num(spots), 0, np.array(image.shape[1::-1]) - 1).astype(int), -1, 0)
    pixels = np.atleast_3d(image)[y, x].reshape(*shape.shape, 2, len(ALONG_LIMB) * len(PATCH_OFFSETS) // 2, -1)
    # In logs, a change of light shifts all colours alike, and is about as large as a change of size.
    colours = np.log(pixels.mean(axis=3) + 16) + 0 * shape[..., None, None]
    return np.column_stack([shape, colours.reshape(len(points), -1)])


class AppearanceSums:
    """Sums descriptions over the two halves of each tracklet."""

    def __init__(self, tracklets: Tracklets, has_colours: bool) -> None:
        self._tracklets, self._has_colours = tracklets, has_colours
        self._sums: Floats | None = None

    def add(self, tracklet: Ints, frame: Ints, descriptions: Floats) -> None:
        if self._sums is None:
            self._sums = np.zeros((len(self._tracklets), 2, descriptions.shape[1], 2), np.float32)
        half = (frame > self._tracklets.frames[tracklet, ::2].mean(axis=1)).astype(int)
        np.add.at(self._sums, (tracklet, half), np.stack([np.nan_to_num(descriptions), np.isfinite(descriptions)], -1))

    def fit(self) -> "Appearance | None":
        """Return None if no feature is seen to differ more between subjects than within one."""
        if self._sums is None:
            return None
        each, total, counts = self._tracklets, self._sums[..., 0], self._sums[..., 1]
        with np.errstate(invalid="ignore"):
            halves, means = total / counts, total.sum(axis=1) / counts.sum(axis=1)
        samples = counts.sum(axis=1).max(axis=1)
        solid = np.flatnonzero((samples >= 2) & (each.evidence > 0))
        one, other = pairs_by_frame(*[each.frames[solid, 0] // MAX_LENGTH] * 2)
        one, other = solid[one], solid[other]
        together = (one < other) & (each.frames[other, 0] <= each.frames[one, -1])
        if not together.any():
            return None
        # A squared normal's median is 0.455 of its variance. It is doubled, as appearance drifts over time.
        within = 2 * known_quantile((halves[solid, 0] - halves[solid, 1]) ** 2, 0.5) / 0.455 + 0.01**2
        between = known_mean((means[one[together]] - means[other[together]]) ** 2, axis=0)
        informative = between > 2 * within
        if not informative.any():
            return None
        samples = samples * (0.5 + 0.5 * each.apart)
        return Appearance(means[:, informative], samples, within[informative], between[informative], self._has_colours)


@dataclass(frozen=True)
class Appearance:
    """The tracklets' (N, D) mean descriptions. A subject's (D + 1,) descriptor is such a mean and its count."""

    means: Floats
    samples: Floats
    within: Floats
    between: Floats
    """(D,) the variance of the difference of two descriptions: of one subject (`within`), and of two subjects."""
    has_colours: bool

    @property
    def dimensions(self) -> int:
        return len(self.within)

    def log_odds(self, descriptors: Floats, tracklet: int, limit: float) -> Floats:
        """(...) the log odds that the tracklet shows the same subject as each of (..., D + 1) descriptors."""
        squared = (descriptors[..., :-1] - self.means[tracklet]) ** 2
        odds = 0.5 * np.log(self.between / self.within)
        odds = odds - 3 * (np.log1p(squared / (5 * self.within)) - np.log1p(squared / (5 * self.between)))
        # The features are strongly correlated, so their sum is scaled down.
        total = np.clip(np.nansum(odds, axis=-1) / np.sqrt(self.dimensions), -limit, limit)
        if not self.has_colours:  # Like lengths say nothing: they come from any two subjects at one distance.
            total = LENGTHS_ALONE * np.minimum(total, 0)
        samples = np.minimum(descriptors[..., -1], self.samples[tracklet])
        return total * samples / (samples + 0.5)

    def updated(self, descriptors: Floats, tracklet: int) -> Floats:
        old, new = np.where(descriptors[:, -1:] > 0, descriptors[:, :-1], np.nan), self.means[tracklet]
        samples = descriptors[:, -1:] + self.samples[tracklet]
        blended = old + (new - old) * self.samples[tracklet] / np.maximum(samples, 1e-9)
        blended = np.where(np.isnan(blended), np.fmax(old, new), blended)
        return np.column_stack([blended, np.minimum(samples, MEMORY_SAMPLES)])
