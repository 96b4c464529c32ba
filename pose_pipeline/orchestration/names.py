"""What a study's definitions are called, so that several studies fit in one deployment."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import dagster as dg

from pose_pipeline.pipeline.clip import clip_key

PARTITION_TAG = "dagster/partition"
PLAN_TAG = "pose_pipeline/plan"
THREADS_TAG = "pose_pipeline/threads"


@dataclass(frozen=True)
class Names:
    folder: Path
    prefix: str
    """Empty in a deployment that holds this study alone."""

    @classmethod
    def of(cls, folder: Path, name: str | None) -> "Names":
        given = folder.name if name is None else name
        safe = re.sub(r"[^A-Za-z0-9_]", "_", given if given.isascii() else clip_key(given))
        return cls(folder, safe)

    def __call__(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def asset(self, table: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, table] if self.prefix else table)

    @property
    def job(self) -> str:
        return self("update_clip")

    @cached_property
    def partitions(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self("clips"))

    def register_partitions(self, instance: dg.DagsterInstance, keys: list[str]) -> None:
        """Make the partitions those of `keys`."""
        name = self("clips")
        known = set(instance.get_dynamic_partitions(name))
        instance.add_dynamic_partitions(name, [key for key in keys if key not in known])
        for key in known.difference(keys):
            instance.delete_dynamic_partition(name, key)
