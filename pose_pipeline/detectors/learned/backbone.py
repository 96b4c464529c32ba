"""A pretrained ResNet's first stages as an 8-bit ONNX graph, built straight from its safetensors."""

from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.learned.head import Weights
from pose_pipeline.detectors.networks.runtime import open_session

WEIGHTS_FILE = "model.safetensors"
STAGES = 3
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
# Weights keep 7 bits: processors without VNNI add pairs of products in 16 bits, which 8 would overflow.
LARGEST_WEIGHT = 63


def fetch_weights(name: str) -> Weights:
    """The weights of a ResNet in timm's layout, from a local folder or from Hugging Face."""
    try:
        path = Path(name, WEIGHTS_FILE) if Path(name).is_dir() else hf_hub_download(name, WEIGHTS_FILE)
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise UserError(
            f"{name}: the backbone is not a folder here, and could not be downloaded ({type(error).__name__}). Check "
            f"the name and the connection; or fetch https://huggingface.co/{name}/resolve/main/{WEIGHTS_FILE} on "
            "another computer, put it in a folder, and pass that folder as --backbone"
        ) from error
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path}: cannot be read as a backbone ({error})") from error
    has_stages = {"conv1.weight", f"layer{STAGES}.0.downsample.0.weight"} <= set(weights)
    if not has_stages or "layer1.0.conv3.weight" in weights:
        raise UserError(f"{name}: the backbone must be a ResNet-18 or ResNet-34 in timm's layout")
    return {key: value.astype(np.float32) for key, value in weights.items()}


def quantised_backbone(weights: Weights, samples: list[NDArray[np.uint8]]) -> bytes:
    """A graph from (N, height, width, channels) pictures to 8-bit features at strides 4, 8 and 16, channels last.

    `samples` are such batches, grey or RGB. They set the range of each activation.
    """
    channels = samples[0].shape[-1]
    exact = ResNetGraph(weights, channels, None)
    session = open_session(exact.serialised(exact.activations, TensorProto.FLOAT), threads=1)
    extremes = [[(found.min(), found.max()) for found in session.run(None, {"image": batch})] for batch in samples]
    # Averaging the batches' extremes clips rare outliers, and so gives finer quantisation steps.
    rounded = ResNetGraph(weights, channels, dict(zip(exact.activations, np.mean(extremes, axis=0), strict=True)))
    outputs = [rounded.node("Transpose", [f"{stage}.q"], perm=[0, 2, 3, 1]) for stage in rounded.stages]
    return rounded.serialised(outputs, TensorProto.UINT8)


class ResNetGraph:
    """With `ranges`, every activation is rounded to 8 bits, which onnxruntime fuses into integer convolutions."""

    def __init__(self, weights: Weights, channels: int, ranges: dict[str, Floats] | None) -> None:
        self.weights, self.channels, self.ranges = weights, channels, ranges
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.activations: list[str] = []
        self.stages: list[str] = []
        self.steps: dict[str, float] = {}

        pixels = self.node("Transpose", ["image"], perm=[0, 3, 1, 2])
        tensor = self.dequantised(pixels, 1.0, round(float(IMAGENET_MEAN.mean())))
        tensor = self.activation("stem", self.node("Relu", [self.convolution(tensor, "conv1", "bn1", stride=2)]))
        tensor = self.node("MaxPool", [tensor], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        tensor = self.activation("pool", tensor, like="stem")
        for stage in range(1, STAGES + 1):
            blocks = sum(key.startswith(f"layer{stage}.") and key.endswith("conv1.weight") for key in weights)
            for block in range(blocks):
                tensor = self.block(tensor, f"layer{stage}.{block}")
            self.stages.append(self.activations[-1])

    def block(self, source: str, name: str) -> str:
        halves = f"{name}.downsample.0.weight" in self.weights
        inner = self.convolution(source, f"{name}.conv1", f"{name}.bn1", stride=1 + halves)
        inner = self.activation(f"{name}.inner", self.node("Relu", [inner]))
        change = self.activation(f"{name}.change", self.convolution(inner, f"{name}.conv2", f"{name}.bn2"))
        if halves:
            shortcut = self.convolution(source, f"{name}.downsample.0", f"{name}.downsample.1", stride=2)
            source = self.activation(f"{name}.shortcut", shortcut)
        return self.activation(name, self.node("Relu", [self.node("Add", [source, change])]))

    def convolution(self, source: str, name: str, norm: str, stride: int = 1) -> str:
        """A convolution with its batch norm folded in."""
        gain = self.weights[f"{norm}.weight"] / np.sqrt(self.weights[f"{norm}.running_var"] + 1e-5)
        kernel = self.weights[f"{name}.weight"] * gain[:, None, None, None]
        bias = self.weights[f"{norm}.bias"] - self.weights[f"{norm}.running_mean"] * gain
        if name == "conv1":
            kernel = kernel / IMAGENET_STD[:, None, None]
            bias = bias + np.einsum("ocyx,c->o", kernel, IMAGENET_MEAN.mean() - IMAGENET_MEAN)
            kernel = kernel.sum(axis=1, keepdims=True) if self.channels == 1 else kernel
        if self.ranges is None:
            inputs = [self.constant(kernel), self.constant(bias)]
        else:
            # The floor keeps a dead channel's bias within 32 bits.
            step = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / LARGEST_WEIGHT, 1e-6)
            inputs = [
                self.rounded_constant(kernel, step, np.int8),
                self.rounded_constant(bias, step * np.float32(self.steps[source]), np.int32),
            ]
        side = kernel.shape[-1]
        return self.node("Conv", [source, *inputs], kernel_shape=[side] * 2, strides=[stride] * 2, pads=[side // 2] * 4)

    def activation(self, name: str, source: str, like: str | None = None) -> str:
        self.activations.append(name)
        if self.ranges is None:
            return self.node("Identity", [source], output=name)
        low, high = self.ranges[like or name]
        low, high = min(low, 0), max(high, 1e-3)
        step = float(high - low) / 255
        zero = round(float(-low) / step)
        scale = [self.constant(np.float32(step)), self.constant(np.uint8(zero))]
        return self.dequantised(self.node("QuantizeLinear", [source, *scale], output=f"{name}.q"), step, zero)

    def dequantised(self, source: str, step: float, zero: int) -> str:
        real = self.node("DequantizeLinear", [source, self.constant(np.float32(step)), self.constant(np.uint8(zero))])
        self.steps[real] = step
        return real

    def rounded_constant(self, values: Floats, step: Floats, dtype: type) -> str:
        rounded: Any = np.rint(values.T / step).T.astype(dtype)
        parts: Any = (rounded, step, np.zeros(len(step), dtype))
        return self.node("DequantizeLinear", [self.constant(part) for part in parts], axis=0)

    def constant(self, values: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, inputs: list[str], output: str | None = None, **attributes: Any) -> str:
        output = output or f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def serialised(self, outputs: list[str], kind: int) -> bytes:
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "height", "width", self.channels])
        results = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "resnet", [image], results, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
