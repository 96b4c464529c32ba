"""Sliding many small filters over a feature map, by Winograd's minimal filtering.

In the transformed domain an 8 × 8 tile needs one multiplication a cell, where the direct method needs one for each
of the filter's cells. For 5 × 5 filters that is a third of the arithmetic, transforms included.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pose_pipeline.core.arrays import Floats

_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
TILE = len(_POINTS) + 1
_TILES_AT_ONCE = 96  # With this many, the products stay in the processor's cache.


class FilterBank:
    """N square filters, (N, F, F, channels), with F under 8."""

    def __init__(self, filters: Floats) -> None:
        self._count, self._size, _, self._channels = filters.shape
        self._step = TILE + 1 - self._size
        flat = filters.reshape(self._count, self._size**2, self._channels)
        self._filters = np.ascontiguousarray((_evaluation(self._size) @ flat).swapaxes(0, 1), np.float32)
        self._forward = np.ascontiguousarray(np.linalg.inv(_evaluation(TILE)).T, np.float32)
        self._backward = _evaluation(self._step).astype(np.float32)

    def __call__(self, features: Floats) -> Floats:
        """(N, H − F + 1, W − F + 1) dot products of each filter with each window of (H, W, channels) `features`."""
        step, count = self._step, self._count
        height, width = (side - self._size + 1 for side in features.shape[:2])
        rows, columns = -(-height // step), -(-width // step)
        whole = np.zeros((rows * step + self._size - 1, columns * step + self._size - 1, self._channels), np.float32)
        whole[: features.shape[0], : features.shape[1]] = features
        tiles = sliding_window_view(whole, (TILE, TILE), (0, 1))[::step, ::step].transpose(3, 4, 0, 1, 2)

        responses = np.empty((count, rows * step, columns * step), np.float32)
        # Seen as one item, a tile's row is copied in one move.
        tile_row = np.dtype((np.void, step * responses.itemsize))
        by_tile = responses.view(tile_row).reshape(count, rows, step, columns).swapaxes(2, 3)
        band = max(_TILES_AT_ONCE // columns, 1)
        for top in range(0, rows, band):
            transformed = self._forward @ tiles[:, :, top : top + band].reshape(TILE**2, -1)
            products = self._filters @ transformed.reshape(TILE**2, -1, self._channels).swapaxes(1, 2)
            outputs = products.reshape(TILE**2, -1).T @ self._backward
            by_tile[:, top : top + band] = outputs.view(tile_row).reshape(count, -1, columns, step)
        return responses[:, :height, :width]


def _evaluation(terms: int) -> Floats:
    """(64, terms²) takes a polynomial in two variables to its values at every pair of `_POINTS` and infinity."""
    along_one = np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])
    return np.kron(along_one, along_one)
