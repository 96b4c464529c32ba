"""Boosted random ferns that regress a vector from differences of pixels."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints

DEPTH = 5
SHRINKAGE = 0.004
"""A leaf is pulled towards zero as if this share of all the samples had fallen there and needed no step."""
LEARNING_RATE = 0.6
_BITS = 2 ** np.arange(DEPTH)


@dataclass(frozen=True)
class Ferns:
    pairs: Ints
    """(ferns, DEPTH, 2) the two pixels whose difference each test looks at."""
    thresholds: Floats
    """(ferns, DEPTH) the value that each difference is compared with."""
    leaves: Floats
    """(ferns, 2 ** DEPTH, D) the step for each outcome of the tests."""

    def predict(self, pixels: Floats) -> Floats:
        """(N, D) the sum of the ferns' steps for (N, P) pixel values."""
        leaf = (pixels[:, self.pairs[..., 0]] - pixels[:, self.pairs[..., 1]] > self.thresholds) @ _BITS
        return self.leaves[np.arange(len(self.leaves)), leaf].sum(axis=1, dtype=np.float32)


def fit_ferns(pixels: Floats, targets: Floats, count: int, random: np.random.Generator) -> tuple[Ferns, Floats]:
    """Ferns for (N, D) `targets`, each fitted to what the earlier ones left, and their (N, D) predictions.

    Each test is the difference that correlates best with a random projection of that residual.
    """
    from scipy.sparse import csc_array  # Only training needs it, and detection starts sooner without it.

    samples, width = pixels.shape
    by_pixel = np.ascontiguousarray(pixels.T)
    centred = by_pixel - by_pixel.mean(axis=1, keepdims=True)
    covariance = centred @ centred.T
    variance = covariance.diagonal()
    inverse_spread = 1 / np.sqrt((variance[:, None] + variance - 2 * covariance).clip(1e-3))
    residual = targets.astype(np.float32)
    ferns = Ferns(
        np.empty((count, DEPTH, 2), np.int16),
        np.empty((count, DEPTH), np.float32),
        np.empty((count, 2**DEPTH, targets.shape[1]), np.float16),
    )
    for fern in range(count):
        projections = residual @ random.standard_normal((targets.shape[1], DEPTH), np.float32)
        best = [((row[:, None] - row) * inverse_spread).argmax() for row in (centred @ projections).T]
        first, second = np.divmod(best, width)
        differences = by_pixel[first] - by_pixel[second]
        thresholds = differences.mean(axis=1) + differences.std(axis=1) * random.uniform(-0.6, 0.6, DEPTH)
        ferns.pairs[fern], ferns.thresholds[fern] = np.stack([first, second], axis=1), thresholds
        leaf = _BITS @ (differences > ferns.thresholds[fern, :, None])
        members = csc_array((np.ones(samples, np.float32), leaf, np.arange(samples + 1)), (2**DEPTH, samples))
        weight = np.bincount(leaf, minlength=2**DEPTH) + SHRINKAGE * samples
        ferns.leaves[fern] = LEARNING_RATE * (members @ residual) / weight[:, None]
        residual -= ferns.leaves[fern].astype(np.float32)[leaf]
    return ferns, targets - residual
