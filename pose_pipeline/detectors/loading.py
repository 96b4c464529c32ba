"""Loading a model file as a detector."""

from importlib import import_module
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.protocol import Detector

METHODS = {
    "learned": "pose_pipeline.detectors.learned.detector",
    "parts": "pose_pipeline.detectors.hog.detector",
    "cascade": "pose_pipeline.detectors.cascade.detector",
}
"""For each `train --method`, the module with `load(model: ModelFile, options) -> Detector`."""

FOREIGN = {
    ".onnx": "pose_pipeline.detectors.onnx.detector",
    ".mat": "pose_pipeline.detectors.hog.released",
}
"""For each suffix of other tools' models, the module with `load(path: Path, options) -> Detector`."""


def load_model(model: Path, options: DetectorOptions | None = None) -> Detector:
    options = options or DetectorOptions()
    if model.suffix.lower() in FOREIGN:
        return import_module(FOREIGN[model.suffix.lower()]).load(model, options)
    stored = ModelFile.load(model)
    if stored.method not in METHODS:
        raise UserError(f"{model}: made by the method {stored.method!r}, which this version of pose-pipeline lacks")
    load = import_module(METHODS[stored.method]).load
    try:
        return load(stored, options)
    except (LookupError, TypeError, ValueError) as error:
        raise UserError(f"{model}: the model is damaged ({error})") from error
