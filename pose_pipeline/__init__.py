"""Recordings in, pose tables out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pose_pipeline.algorithms.options import TrackingOptions as TrackingOptions
    from pose_pipeline.algorithms.tracking import track_poses as track_poses
    from pose_pipeline.api.export import export as export
    from pose_pipeline.api.final_poses import load_poses as load_poses
    from pose_pipeline.api.run import run as run
    from pose_pipeline.api.status import status as status
    from pose_pipeline.api.train import train as train
    from pose_pipeline.core.candidates import Candidates as Candidates
    from pose_pipeline.core.errors import UserError as UserError
    from pose_pipeline.core.flow import FlowFields as FlowFields
    from pose_pipeline.core.skeleton import Skeleton as Skeleton
    from pose_pipeline.detectors.protocol import Detector as Detector
    from pose_pipeline.orchestration.component import PoseStudyComponent as PoseStudyComponent
    from pose_pipeline.orchestration.definitions import build_definitions as build_definitions
    from pose_pipeline.orchestration.io_manager import PoseTableIOManager as PoseTableIOManager
    from pose_pipeline.orchestration.resource import PoseStudyResource as PoseStudyResource
    from pose_pipeline.query.connection import connect as connect

_HOMES = {
    "run": "api.run",
    "status": "api.status",
    "train": "api.train",
    "export": "api.export",
    "load_poses": "api.final_poses",
    "connect": "query.connection",
    "track_poses": "algorithms.tracking",
    "TrackingOptions": "algorithms.options",
    "Candidates": "core.candidates",
    "Skeleton": "core.skeleton",
    "FlowFields": "core.flow",
    "Detector": "detectors.protocol",
    "UserError": "core.errors",
    "build_definitions": "orchestration.definitions",
    "PoseStudyComponent": "orchestration.component",
    "PoseStudyResource": "orchestration.resource",
    "PoseTableIOManager": "orchestration.io_manager",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a query does not wait for Dagster.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
