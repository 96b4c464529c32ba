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
    """What a stage has at hand while it computes."""

    clip: Clip
    lake: Lake
    inputs: tuple[str, ...]
    threads: int = 1
    """How many cores are this clip's to use."""
    progress: Progress = silent
    shared: dict[str, Any] = field(default_factory=dict)
    """What the stages of one update leave for each other, so that the same work is not done twice."""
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
    """Later tables whose making does most of its work. An update that makes both makes those first."""
    settings: Callable[[Clip], Mapping[str, Any]] = lambda clip: {}
    """The settings and metadata it reads, by the names that `status` gives as the reason: JSON values or sections."""
    files: Callable[[Clip], Mapping[str, Sequence[Path]]] = lambda clip: {}
    """The files it reads, by role. Only their content counts, not their names."""
    needs_recording: bool = True
    """False if it reads nothing under `recordings/`. It then follows new settings after those are archived."""
    binds_later_stages: bool = False
    """Whether the stages that read it would be wrong, and so must fail, if it cannot follow its own new settings."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def upstream(self) -> tuple[str, ...]:
        return self.inputs + self.after


class Stages(dict[str, Stage]):
    """By the name of their tables, each after those that it comes from. The first is made from the recording alone."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        for stage in stages:
            if missing := [name for name in stage.upstream if name not in self]:
                raise ValueError(f"{stage.name} must be listed after {', '.join(missing)}")
            self[stage.name] = stage

    @property
    def first(self) -> str:
        return next(iter(self))

    def with_upstream(self, tables: Collection[str]) -> list[Stage]:
        """The stages of `tables` and of all that they come from, in order."""
        needed = set(tables)
        for stage in reversed(self.values()):
            if stage.name in needed:
                needed.update(stage.upstream)
        return [stage for stage in self.values() if stage.name in needed]
