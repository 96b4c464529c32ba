"""Recordings in, pose tables out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pose_pipeline.core.candidates import Candidates
    from pose_pipeline.core.errors import UserError
    from pose_pipeline.core.flow import FlowFields
    from pose_pipeline.core.skeleton import Skeleton
    from pose_pipeline.detectors.protocol import Detector
    from pose_pipeline.orchestration.component import PoseStudyComponent
    from pose_pipeline.orchestration.definitions import build_definitions
    from pose_pipeline.orchestration.io_manager import PoseTableIOManager
    from pose_pipeline.orchestration.resource import PoseStudyResource
    from pose_pipeline.pipeline.views.connection import connect

__all__ = [
    "Candidates",
    "Detector",
    "FlowFields",
    "PoseStudyComponent",
    "PoseStudyResource",
    "PoseTableIOManager",
    "Skeleton",
    "UserError",
    "build_definitions",
    "connect",
]

_HOMES = {
    "Candidates": "core.candidates",
    "Detector": "detectors.protocol",
    "FlowFields": "core.flow",
    "PoseStudyComponent": "orchestration.component",
    "PoseStudyResource": "orchestration.resource",
    "PoseTableIOManager": "orchestration.io_manager",
    "Skeleton": "core.skeleton",
    "UserError": "core.errors",
    "build_definitions": "orchestration.definitions",
    "connect": "pipeline.views.connection",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a query does not wait for Dagster.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
