"""The meaning of the two heads' maps, and the loss that trains each.

The finder's maps, at stride 8, are the log odds of a subject's centre, its heading's cosine and sine, and the log of
its scale. The close-up's, at stride 4, are one per keypoint and a last for the subject's centre. Each of those is a
softmax over its cells and one more outcome, with logit 0, that says "not to be seen".
"""

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.crops.views import Complexes

FINDER_STRIDE = 8
CLOSE_UP_STRIDE = 4
FINDER_SIGMA_CELLS = 0.8
CLOSE_UP_SIGMA_CELLS = 0.8
PRESENCE_WEIGHT = 0.2  # The last map's loss has this weight, and all the keypoints together have 1.


def gaussians(cells: Complexes, rows: int, columns: int, sigma: float) -> Floats:
    """(..., rows, columns) Gaussians of height 1 at (...,) positions; zero for a position that is NaN."""
    cells = np.where(np.isfinite(cells), cells, -1e3)[..., None]
    down = np.exp(-0.5 * np.minimum(((np.arange(rows) - cells.imag) / sigma) ** 2, 60)).astype(np.float32)
    across = np.exp(-0.5 * np.minimum(((np.arange(columns) - cells.real) / sigma) ** 2, 60)).astype(np.float32)
    return down[..., :, None] * across[..., None, :]


def log_probabilities(maps: Floats) -> Floats:
    """(N, maps, rows, columns) from a close-up's (N, rows, columns, maps). What a map leaves of 1 is "not seen"."""
    logits = np.ascontiguousarray(maps.transpose(0, 3, 1, 2))
    top = np.maximum(logits.max(axis=(2, 3), keepdims=True), 0)
    logits -= top
    np.maximum(logits, -50, out=logits)  # Smaller probabilities are denormal, and slow down every product.
    logits -= np.log(np.exp(logits).sum(axis=(2, 3), keepdims=True) + np.exp(-top))
    return logits


def close_up_gradient(maps: Floats, points: list[Complexes]) -> Floats:
    """The cross-entropy's gradient, for each crop's (K + 1,) true positions in crop pixels.

    A crop without a subject teaches the last map alone, so that a keypoint's map means "given that a subject is here".
    """
    _, rows, columns, count = maps.shape
    cells = np.array(points) / CLOSE_UP_STRIDE
    inside = abs(cells.real - (columns - 1) / 2) < columns / 2 + 0.5
    inside &= abs(cells.imag - (rows - 1) / 2) < rows / 2 + 0.5
    target = gaussians(cells, rows, columns, CLOSE_UP_SIGMA_CELLS)
    target *= inside[..., None, None] / target.sum(axis=(2, 3), keepdims=True)
    weight = np.repeat(inside[:, -1:] / np.float32(count - 1), count, axis=1)
    weight[:, -1] = PRESENCE_WEIGHT
    slope = (np.exp(log_probabilities(maps)) - target) * weight[..., None, None]
    return np.ascontiguousarray(slope.transpose(0, 2, 3, 1), maps.dtype)


def finder_gradient(maps: Floats, subjects: list[Complexes]) -> Floats:
    """The gradient of cross-entropy on the first map, and of a Huber loss on the others near each subject.

    `subjects` has, for each crop, (subjects, 2) centres in crop pixels and gains.
    """
    slope = np.zeros_like(maps)
    slope[..., 0] = 1 / (1 + np.exp(-np.maximum(maps[..., 0], -30)))
    for found, crop_slope, placements in zip(maps, slope, subjects, strict=True):
        if len(placements):
            centres, gains = placements.T
            near = gaussians(centres / FINDER_STRIDE, found.shape[0], found.shape[1], FINDER_SIGMA_CELLS)
            wanted = np.stack([gains.real / abs(gains), gains.imag / abs(gains), 2 * np.log(abs(gains))], axis=1)
            nearness = near.max(axis=0)
            crop_slope[..., 0] -= nearness
            error = np.clip(found[..., 1:] - wanted[near.argmax(axis=0)], -0.5, 0.5)
            crop_slope[..., 1:] = error * np.where(nearness > 0.01, nearness, 0)[..., None]
    return slope


def finder_gains(values: Floats) -> Complexes:
    """(...,) gains from the finder's (..., 4) values."""
    return np.exp(np.clip(values[..., 3] / 2, -0.7, 0.7) + 1j * np.arctan2(values[..., 2], values[..., 1]))
