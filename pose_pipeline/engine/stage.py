"""A stage makes one table for one clip. It declares all that it reads, and that is its fingerprint."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.lake.store import Lake, StoredTable
from pose_pipeline.lake.table import Columns, Table
from pose_pipeline.study.clip import Clip


@dataclass(frozen=True)
class Work:
    """The clip, input tables and resources that a stage is given while it computes."""

    clip: Clip
    lake: Lake
    inputs: tuple[str, ...]
    threads: int = 1
    """The number of threads that this clip may use."""
    progress: Progress = silent
    shared: dict[str, Any] = field(default_factory=dict)
    """Intermediate results that the stages of one update share, such as the decoded frames' times."""
    previous: StoredTable | None = None
    """This stage's last result, if it came from the same version and files, so that only settings differ."""
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values that the stage puts here are stored with its table, for later stages."""

    def open(self, table: str) -> StoredTable:
        if table not in self.inputs:
            raise LookupError(f"{table} is not among this stage's inputs, so a change to it would go unnoticed")
        return self.lake.open(table, self.clip.key)


@dataclass(frozen=True)
class Stage:
    table: Table
    version: int
    """Raise it when a change to the code changes the results."""
    compute: Callable[[Work], Iterable[Columns | pa.Table]]
    """Yields the rows in batches, in rough order of frame, so that a window of frames can be read alone."""
    inputs: tuple[str, ...] = ()
    """The tables it reads."""
    after: tuple[str, ...] = ()
    """Tables that must be made first, though it does not read them."""
    helped_by: tuple[str, ...] = ()
    """Later tables that do most of this stage's work as a by-product. An update computes those first."""
    settings: Callable[[Clip], Mapping[str, Any]] = lambda clip: {}
    """Returns the settings and metadata that it reads, under the names that `status` shows when they change."""
    files: Callable[[Clip], Mapping[str, Sequence[Path]]] = lambda clip: {}
    """The files it reads, by role. Only their content counts, not their names."""
    needs_recording: bool = True
    """False if it reads nothing under `recordings/`. It then follows new settings after those are archived."""
    binds_later_stages: bool = False
    """Whether downstream stages must fail if its settings change after the recording is gone."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def upstream(self) -> tuple[str, ...]:
        return self.inputs + self.after


class Stages(dict[str, Stage]):
    """Stages by table name, in dependency order. The first is made from the recording alone."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        for stage in stages:
            if missing := [name for name in stage.upstream if name not in self]:
                raise ValueError(f"{stage.name} must be listed after {', '.join(missing)}")
            self[stage.name] = stage

    @property
    def first(self) -> str:
        return next(iter(self))

    def with_upstream(self, tables: Collection[str]) -> list[Stage]:
        """Return the stages of `tables` and of all their upstream tables, in dependency order."""
        needed = set(tables)
        for stage in reversed(self.values()):
            if stage.name in needed:
                needed.update(stage.upstream)
        return [stage for stage in self.values() if stage.name in needed]
