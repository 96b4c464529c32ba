"""The detector that a clip's settings ask for."""

from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions, resolve_model
from pose_pipeline.detectors.person.weights import weight_files
from pose_pipeline.detectors.plugin import PluginDetector, source_file
from pose_pipeline.detectors.protocol import Detector
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.silhouettes import learn_clip, uses_silhouettes


def detector_files(clip: Clip) -> list[Path]:
    """The files whose content decides what the detector does."""
    settings = clip.settings.detector
    if settings.python is not None:
        return [source_file(settings.python, clip.study_folder), *_files_read(clip).values()]
    if weights := _weights(clip):
        return weight_files(weights)
    return [model] if isinstance(model := _model(clip), Path) else []


def build_detector(clip: Clip, threads: int) -> Detector:
    settings = clip.settings.detector
    if settings.python is not None:
        return PluginDetector(settings.python, clip.study_folder, {**(settings.arguments or {}), **_files_read(clip)})
    if uses_silhouettes(clip):
        return learn_clip(clip, threads)
    model = _model(clip)
    options = DetectorOptions(settings.candidates, settings.esip, settings.enlarge, threads, _weights(clip))
    if settings.onnx is None or isinstance(model, str):
        return load_model(model, options)

    from pose_pipeline.detectors.onnx.detector import OnnxDetector
    from pose_pipeline.detectors.onnx.network import HeatmapNetwork, NetworkFormat

    skeleton = clip.settings.skeleton.apply(Skeleton(settings.onnx.keypoints))
    form = NetworkFormat(**settings.onnx.model_dump(exclude={"keypoints", "limb_px"}))
    return OnnxDetector(HeatmapNetwork(model, len(skeleton), form, threads), skeleton, settings.onnx.limb_px, options)


def _model(clip: Clip) -> Path | str:
    assert clip.settings.detector.model is not None
    return resolve_model(clip.settings.detector.model, clip.study_folder)


def _weights(clip: Clip) -> Path | None:
    named = clip.settings.detector.weights
    return None if named is None else clip.study_folder.absolute() / Path(named).expanduser()


def _files_read(clip: Clip) -> dict[str, Path]:
    named = clip.settings.detector.reads or {}
    files = {name: clip.study_folder / Path(path).expanduser() for name, path in named.items()}
    for name, path in files.items():
        if not path.is_file():
            raise UserError(f"{path}: no such file, though detector.reads.{name} names it")
    return files
