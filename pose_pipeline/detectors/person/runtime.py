"""Running a TensorFlow Lite network in LiteRT."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.person.weights import NetworkFile

try:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter
except ImportError as error:
    raise UserError(
        f"`model: person` needs LiteRT ({error}). Run `pip install ai-edge-litert`; it has no build for Intel Macs"
    ) from error

FILE_IDENTIFIER = b"TFL3"
TensorShape = tuple[int, ...]


class Network:
    """A network of one input, with the outputs of the given shapes in that order. Threads may call it at once."""

    def __init__(self, file: NetworkFile, role: str, input_shape: TensorShape, outputs: Sequence[TensorShape]) -> None:
        self._own, self._name = threading.local(), file.name
        try:
            self._content = _reduced(file.content, input_shape, outputs)
            self._interpreter()
        except Exception as error:  # A damaged file can make the reader of flat buffers raise nearly anything.
            raise UserError(f"{file.name}: this is not BlazePose's {role} ({error}); check detector.weights") from error

    def __call__(self, pixels: Floats) -> list[Floats]:
        """Return the outputs for one picture, without their batch axis."""
        interpreter = self._interpreter()
        interpreter.set_tensor(self._own.input, pixels[None])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(output)[0] for output in self._own.outputs]
        if not all(np.isfinite(output).all() for output in outputs):
            raise UserError(f"{self._name}: the network is damaged, and gives no numbers; check detector.weights")
        return outputs

    def _interpreter(self) -> Any:
        """Each thread has an interpreter that works alone, so the arithmetic is the same on any number of threads."""
        if not hasattr(self._own, "interpreter"):
            interpreter = Interpreter(model_content=self._content, num_threads=1)
            interpreter.allocate_tensors()
            self._own.input = interpreter.get_input_details()[0]["index"]
            self._own.outputs = [output["index"] for output in interpreter.get_output_details()]
            self._own.interpreter = interpreter
        return self._own.interpreter


def _reduced(content: bytes, input_shape: TensorShape, outputs: Sequence[TensorShape]) -> bytes:
    """Return the network with only the wanted outputs, and only the operations that lead to them.

    The landmark network spends over a third of its time on a mask of the body, which is not used.
    """
    if content[4:8] != FILE_IDENTIFIER:
        raise ValueError("it is not a TensorFlow Lite file")
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]

    def tensor_of(shape: TensorShape, among: Sequence[int], kind: str) -> int:
        found = [index for index in among if np.array_equal(graph.tensors[index].shape, (1, *shape))]
        if len(found) != 1 or graph.tensors[found[0]].type != schema.TensorType.FLOAT32:
            raise ValueError(f"it needs one {kind} of {' × '.join(map(str, shape))} real numbers")
        return int(found[0])

    tensor_of(input_shape, graph.inputs, "input")
    graph.outputs = [tensor_of(shape, graph.outputs, "output") for shape in outputs]
    needed, kept = set(graph.outputs), []
    for operation in reversed(graph.operators):
        if needed.intersection(operation.outputs):
            kept.append(operation)
            needed.update(operation.inputs)
    graph.operators = kept[::-1]
    model.signatureDefs = model.metadata = None  # These describe the outputs that are gone.
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), FILE_IDENTIFIER)
    return bytes(builder.Output())
