"""A lab's own ONNX network, run so as to give a probability map for each keypoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.networks.runtime import open_session
from pose_pipeline.detectors.tree import ScoreMaps

SIDE_MULTIPLE = 32  # Most networks that take any size need sides that are a multiple of this.
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


@dataclass(frozen=True)
class NetworkFormat:
    """What an ONNX file does not record about its input and output. `detector.onnx` in pose.yaml sets each field."""

    input_size: tuple[int, int] | None
    mean: tuple[float, ...]
    std: tuple[float, ...]
    colour_order: Literal["rgb", "bgr"]
    output: str | None
    values: Literal["probabilities", "logits"]
    alignment: Literal["corner", "centre"]


class HeatmapNetwork:
    def __init__(self, path: Path, keypoint_count: int, form: NetworkFormat, threads: int = 1) -> None:
        self._path, self._count, self._form = path, keypoint_count, form
        try:
            self._session = open_session(path, threads)
        except Exception as error:  # onnxruntime's errors have no common class.
            raise UserError(f"{path}: onnxruntime cannot open it: {error}") from error
        inputs, outputs = self._session.get_inputs(), [output.name for output in self._session.get_outputs()]
        self._input = inputs[0]
        shape = [side if isinstance(side, int) and side > 0 else None for side in self._input.shape]
        takes_images = len(shape) == 4 and {shape[1], shape[3]} & {1, 3} and self._input.type in _INPUT_TYPES
        if len(inputs) > 1 or not takes_images:
            found = ", ".join(f"{each.type} {each.shape}" for each in inputs)
            raise UserError(f"{path}: it must take one batch of grey or colour images, but takes {found}")
        self._channels_first = shape[1] in (1, 3)
        self._channels, height, width = shape[1:] if self._channels_first else (shape[3], *shape[1:3])
        self._size = (width, height) if width and height else form.input_size
        if form.input_size not in (None, self._size):
            raise UserError(f"{path}: its input is {width} × {height}, unlike detector.onnx.input_size (width first)")
        if not {len(form.mean), len(form.std)} <= {1, self._channels}:
            raise UserError(
                f"{path}: detector.onnx.mean and std need one value, or one for each of its {self._channels} channels"
            )
        if self._input.type == "tensor(uint8)" and (any(form.mean) or set(form.std) != {1}):
            raise UserError(f"{path}: it takes pixels as they are, so detector.onnx.mean must be 0 and std 1")
        self._output = form.output or outputs[0]
        if self._output not in outputs or (form.output is None and len(outputs) > 1):
            raise UserError(f"{path}: set detector.onnx.output to the heatmaps, one of: {', '.join(outputs)}")

    def heatmaps(self, image: Image) -> ScoreMaps:
        """(K, 1, rows, columns) values from about 0 to 1. The image is fitted into the input's top left corner."""
        height, width = image.shape[:2]
        size = self._size or (width + -width % SIDE_MULTIPLE, height + -height % SIDE_MULTIPLE)
        scale = min(size[0] / width, size[1] / height) if self._size else 1
        batch = self._batch(image, size, scale)
        try:
            (result,) = self._session.run([self._output], {self._input.name: batch})
        except Exception as error:
            raise UserError(f"{self._path}: it fails on an input of shape {batch.shape}: {error}") from error
        maps = self._as_maps(result)
        # Transposed convolutions often add or drop a cell, so the stride is taken as the nearest power of 2.
        stride = 2.0 ** round(np.log2(size[0] / maps.shape[2]))
        first = (stride - 1) / 2 if self._form.alignment == "centre" else 0
        origin = (first + 0.5) / scale - 0.5
        columns, rows = (int(np.ceil(side * scale / stride)) for side in (width, height))
        return ScoreMaps(maps[:, None, :rows, :columns], stride / scale, (origin, origin))

    def _batch(self, image: Image, size: tuple[int, int], scale: float) -> Any:
        if self._channels == 1:
            pixels = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        else:
            pixels = image if self._form.colour_order == "rgb" else image[..., ::-1]
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=interpolation)
        canvas: Any = np.zeros((1, size[1], size[0], 1 if self._channels == 1 else 3), np.float32)
        canvas[0, : pixels.shape[0], : pixels.shape[1]] = np.atleast_3d(pixels)
        canvas = (canvas - np.array(self._form.mean, np.float32)) / np.array(self._form.std, np.float32)
        batch = canvas.transpose(0, 3, 1, 2) if self._channels_first else canvas
        return np.ascontiguousarray(batch, _INPUT_TYPES[self._input.type])

    def _as_maps(self, result: Any) -> Any:
        shape = np.shape(result)
        channel_axes = (1, 3) if self._channels_first else (3, 1)
        axes = [axis for axis in channel_axes if len(shape) == 4 and shape[axis] == self._count]
        if not axes:
            raise UserError(
                f"{self._path}: its output {self._output!r} has the shape {shape}, which is not a heatmap for each of "
                f"the {self._count} detector.onnx.keypoints"
            )
        maps = np.moveaxis(result[0], axes[0] - 1, 0).astype(np.float32)
        if self._form.values == "logits":
            maps = np.exp(-np.logaddexp(0, -maps))
        if not (maps.min() >= -1 and maps.max() <= 2):
            raise UserError(
                f"{self._path}: its heatmaps run from {maps.min():.3g} to {maps.max():.3g}, not from 0 to 1; "
                "check detector.onnx.values, mean and std"
            )
        return np.clip(maps, 0, None)
