"""Every stage, each after those it comes from."""

from collections.abc import Collection
from importlib import import_module

from pose_pipeline.pipeline.stage import Stage

_MODULES = (
    "frames",
    "clips",
    "flow_fields",
    "detections",
    "skeletons",
    "landmarks",
    "trajectories",
    "limb_sequences",
    "poses",
    "doubtful_moments",
    "centres",
    "track_metrics",
    "zone_metrics",
    "checks",
    "labels",
    "pose_matches",
    "point_errors",
)
"""The modules of `stages/`, each of which has a `STAGE` and comes after those that it reads."""

STAGES: dict[str, Stage] = {
    stage.name: stage for stage in (import_module(f"{__package__}.stages.{name}").STAGE for name in _MODULES)
}


def with_upstream(tables: Collection[str]) -> list[Stage]:
    """The stages of `tables` and of all that they come from, in order."""
    needed = set(tables)
    for stage in reversed(STAGES.values()):
        if stage.name in needed:
            needed.update(stage.upstream)
    return [stage for stage in STAGES.values() if stage.name in needed]
