"""A learned detector's weights and body, and how a model file stores them."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.crops.body import Body
from pose_pipeline.detectors.learned.head import Weights
from pose_pipeline.detectors.model_file import ModelFile

HEADS = ("finder", "close_up")


@dataclass(frozen=True)
class LearnedModel:
    skeleton: Skeleton
    body: Body
    channels: int
    """1 if every labelled image was grey, else 3."""
    backbone: bytes
    """The ONNX graph, so that the model needs no download to run."""
    finder: Weights
    close_up: Weights
    springs: Floats
    """(K, 2, 2) each keypoint's offset from its parent and its stiffness, for x and y, in cells of a close-up."""

    def to_file(self) -> ModelFile:
        header = {"skeleton": self.skeleton.to_json(), "body": self.body.to_json(), "channels": self.channels}
        heads = {f"{head}/{name}": values for head in HEADS for name, values in getattr(self, head).items()}
        arrays = {"backbone": np.frombuffer(self.backbone, np.uint8), "springs": self.springs, **heads}
        return ModelFile("learned", header, arrays)

    @classmethod
    def from_file(cls, file: ModelFile) -> "LearnedModel":
        finder, close_up = (
            {name.split("/")[1]: values for name, values in file.arrays.items() if name.startswith(f"{head}/")}
            for head in HEADS
        )
        skeleton, body = Skeleton.from_json(file.header["skeleton"]), Body.from_json(file.header["body"])
        backbone = file.arrays["backbone"].tobytes()
        return cls(skeleton, body, file.header["channels"], backbone, finder, close_up, file.arrays["springs"])
