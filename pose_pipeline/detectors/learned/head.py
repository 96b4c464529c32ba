"""The small trainable network that merges the backbone's stages, coarse to fine, into maps.

Training uses no framework, so each layer records its own backward step. Arrays are (N, rows, columns, channels).
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Floats

Weights = dict[str, Floats]
Features = Sequence[NDArray[np.uint8]]
"""The backbone's stages, finest first."""


def new_head(
    sample: Features, widths: Sequence[int], blocks: Sequence[int], bias: Floats, placed: bool, rng: np.random.Generator
) -> Weights:
    """Untrained weights. Level 0 is the coarsest, with `widths[0]` channels and `blocks[0]` 3×3 residual blocks.

    `sample` gives the statistics that standardise the features. `bias` is what each map starts at. A `placed` head
    learns what to expect at each place of its input, and so takes inputs of one size only.
    """

    def matrix(rows: int, columns: int, gain: float) -> Floats:
        return rng.normal(0, gain / rows**0.5, (rows, columns))

    weights = {"maps.matrix": matrix(widths[-1], len(bias), 0.1), "maps.bias": bias}
    for level, (stage, width) in enumerate(zip(reversed(sample), widths, strict=False)):
        spread = stage.std(axis=(0, 1, 2))
        weights[f"{level}.mean"] = stage.mean(axis=(0, 1, 2))
        weights[f"{level}.gain"] = 1 / (spread + 0.2 * spread.mean() + 1e-3)
        weights[f"{level}.stage.matrix"] = matrix(stage.shape[-1], width, 1.0)
        weights[f"{level}.stage.bias"] = np.zeros((*stage.shape[1:3], width) if placed and not level else width)
        if level:
            weights[f"{level}.coarser.matrix"] = matrix(widths[level - 1], width, 1.0)
        for block in range(blocks[level]):
            weights[f"{level}.block{block}.matrix"] = matrix(9 * width, width, 0.5)
            weights[f"{level}.block{block}.bias"] = np.zeros(width)
    return {name: np.asarray(values, np.float32) for name, values in weights.items()}


class ForwardPass:
    """One run of a head. `maps` has the stride of its finest level."""

    def __init__(self, weights: Weights, features: Features, keep: Callable[[Any], Floats] | None = None) -> None:
        """In training, `keep` returns dropout factors of a given shape for the features' channels."""
        self._weights = weights
        self._gradients: Weights = {}
        self._steps_back: list[Callable[[Floats], Floats]] = []
        tensor: Any = np.float32(0)
        for level, stage in enumerate(reversed(features)):
            if f"{level}.mean" not in weights:
                break
            if level:
                tensor = self._doubled(self._mixed(tensor, f"{level}.coarser"), *stage.shape[1:3])
            gain = weights[f"{level}.gain"] * (keep((len(stage), 1, 1, stage.shape[-1])) if keep else 1)
            tensor = self._joined(tensor, (stage - weights[f"{level}.mean"]) * gain, f"{level}.stage")
            block = 0
            while f"{level}.block{block}.matrix" in weights:
                tensor = self._residual(tensor, f"{level}.block{block}")
                block += 1
        self.maps: Floats = self._mixed(tensor, "maps") + weights["maps.bias"]

    def gradients(self, slope: Floats) -> Weights:
        """The loss's gradient for every trained weight, from its gradient for `maps`."""
        self._gradients["maps.bias"] = _rows(slope).sum(axis=0)
        while self._steps_back:
            slope = self._steps_back.pop()(slope)
        return self._gradients

    # The closures hold no reference to the pass, so that its arrays are freed without waiting for the collector.

    def _mixed(self, source: Floats, name: str) -> Floats:
        matrix, gradients = self._weights[f"{name}.matrix"], self._gradients

        def back(slope: Floats) -> Floats:
            gradients[f"{name}.matrix"] = _rows(source).T @ _rows(slope)
            return _product(slope, matrix.T)

        self._steps_back.append(back)
        return _product(source, matrix)

    def _doubled(self, source: Floats, rows: int, columns: int) -> Floats:
        down, across = _doubling(source.shape[1])[:rows], _doubling(source.shape[2])[:columns]
        self._steps_back.append(lambda slope: _resampled(slope, down.T, across.T))
        return _resampled(source, down, across)

    def _joined(self, coarser: Floats, stage: Floats, name: str) -> Floats:
        """relu(coarser + stage · matrix + bias)"""
        bias, gradients = self._weights[f"{name}.bias"], self._gradients
        joined = _product(stage, self._weights[f"{name}.matrix"])
        joined += coarser
        joined += bias
        np.maximum(joined, 0, out=joined)

        def back(slope: Floats) -> Floats:
            slope = slope * (joined > 0)
            gradients[f"{name}.matrix"] = _rows(stage).T @ _rows(slope)
            gradients[f"{name}.bias"] = slope.reshape(-1, *bias.shape).sum(axis=0)
            return slope

        self._steps_back.append(back)
        return joined

    def _residual(self, source: Floats, name: str) -> Floats:
        """source + relu(3×3 convolution of source)"""
        matrix, gradients, width = self._weights[f"{name}.matrix"], self._gradients, source.shape[-1]
        patches = _patches(source)
        change = np.maximum(_product(patches, matrix) + self._weights[f"{name}.bias"], 0)

        def back(slope: Floats) -> Floats:
            inner = slope * (change > 0)
            gradients[f"{name}.matrix"] = _rows(patches).T @ _rows(inner)
            gradients[f"{name}.bias"] = _rows(inner).sum(axis=0)
            turned = matrix.reshape(9, width, width)[::-1].transpose(0, 2, 1).reshape(-1, width)
            return slope + _product(_patches(inner), turned)

        self._steps_back.append(back)
        return source + change


def _rows(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


def _product(values: Floats, matrix: Floats) -> Floats:
    return (_rows(values) @ matrix).reshape(*values.shape[:-1], -1)


def _patches(values: Floats) -> Floats:
    """Each cell's 3×3 neighbourhood, as channels; zero beyond the border."""
    count, rows, columns, width = values.shape
    padded = np.zeros((count, rows + 2, columns + 2, width), values.dtype)
    padded[:, 1:-1, 1:-1] = values
    strides = (*padded.strides[:3], padded.strides[1], padded.strides[3])
    return as_strided(padded, (count, rows, columns, 3, 3 * width), strides).reshape(count, rows, columns, -1)


def _resampled(values: Floats, down: Floats, across: Floats) -> Floats:
    count, rows, _, width = values.shape
    return (down @ (across @ values).reshape(count, rows, -1)).reshape(count, len(down), len(across), width)


@cache
def _doubling(cells: int) -> Floats:
    """(2 cells, cells) linear interpolation. A ResNet centres coarse cell i on fine cell 2i."""
    position = np.minimum(np.arange(2 * cells) / 2, cells - 1)
    return np.maximum(1 - abs(position[:, None] - np.arange(cells)), 0).astype(np.float32)
