"""The detector that a clip's settings ask for."""

from pathlib import Path
from typing import TYPE_CHECKING

from pose_pipeline.detectors.options import DetectorOptions, resolve_model
from pose_pipeline.pipeline.clip import Clip

if TYPE_CHECKING:
    from pose_pipeline.detectors.protocol import Detector


def detector_files(clip: Clip) -> list[Path]:
    """The files whose content decides what the detector does."""
    assert clip.settings.detector.model
    return [resolve_model(clip.settings.detector.model, clip.study_folder)]


def build_detector(clip: Clip, threads: int) -> "Detector":
    from pose_pipeline.detectors.loading import load_model

    settings = clip.settings.detector
    return load_model(detector_files(clip)[0], DetectorOptions(settings.candidates, settings.esip, settings.enlarge))
