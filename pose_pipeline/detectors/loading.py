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

FOREIGN = (".onnx", ".mat")
"""The suffixes of other tools' models."""


def load_model(model: Path | str, options: DetectorOptions | None = None) -> Detector:
    """Load a file that `resolve_model` found, or `PERSON`."""
    options = options or DetectorOptions()
    if isinstance(model, str):
        return import_module("pose_pipeline.detectors.person.detector").load(options)
    if model.suffix.lower() == ".onnx":
        raise UserError(
            f"{model}: an ONNX network needs its keypoints and normalisation, so it runs in a study whose pose.yaml "
            "gives them under `detector.onnx`"
        )
    if model.suffix.lower() == ".mat":
        return import_module("pose_pipeline.detectors.hog.released").load(model, options)
    stored = ModelFile.load(model)
    if stored.method not in METHODS:
        raise UserError(f"{model}: made by the method {stored.method!r}, which this version of pose-pipeline lacks")
    load = import_module(METHODS[stored.method]).load
    try:
        return load(stored, options)
    except (LookupError, TypeError, ValueError) as error:
        raise UserError(f"{model}: the model is damaged ({error})") from error
