"""What a study's definitions and tags are called, so that several studies fit in one deployment."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import dagster as dg

from pose_pipeline.study.recordings.keys import clip_key

RECORDING = "recording"
"""The name of the source asset, and of the run tag and metadata entry that give a clip's path."""
PARTITION_TAG = "dagster/partition"
PLAN_TAG = ".dagster/pose_pipeline_plan"
"""The fingerprint of what the run set out to make. The UI hides tags that start with `.dagster/`."""
PURPOSE_TAG = "pose_pipeline/purpose"
"""`INGEST` or `CONFIRM` on the runs that we ask for. A run without it must report all that it was asked for."""
INGEST, CONFIRM = "ingest", "confirm"
THREADS_TAG = ".dagster/pose_pipeline_threads"
REQUESTED_TAG = ".dagster/pose_pipeline_requested_s"
"""When the work was asked for, in seconds since 1970."""


@dataclass(frozen=True)
class Names:
    prefix: str
    """Empty in a deployment that holds this study alone."""

    @classmethod
    def of(cls, folder: Path, name: str | None) -> "Names":
        given = folder.name if name is None else name
        return cls(re.sub(r"[^A-Za-z0-9_]", "_", given if given.isascii() else clip_key(given, ascii_only=True)))

    def __call__(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def asset(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, name] if self.prefix else name)

    def inputs(self, table: str) -> dg.AssetKey:
        return self.asset(f"{table}_inputs")

    @property
    def job(self) -> str:
        return self("update_clip")

    @property
    def resource(self) -> str:
        return self("pose_study")

    @property
    def io_manager(self) -> str:
        return self("pose_io_manager")

    @cached_property
    def partitions(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self("clips"))
