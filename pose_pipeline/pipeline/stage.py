"""A stage makes one table for one clip. It declares all that it reads, and that is its fingerprint."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.lake.store import Lake, StoredTable
from pose_pipeline.lake.table import Columns, Table
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.playback import Playback


@dataclass(frozen=True)
class Work:
    """What a stage has at hand while it computes."""

    clip: Clip
    lake: Lake
    inputs: tuple[str, ...]
    threads: int = 1
    """How many cores are this clip's to use."""
    progress: Progress = silent
    playback: Playback = field(default_factory=Playback)
    previous: StoredTable | None = None
    """This stage's last result, if it came from the same version and files, so that only settings differ."""
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values that the stage puts here are stored with its table, for later stages."""

    @cached_property
    def frame_count(self) -> int:
        """How long the clip is, for any stage after `frames` to report its progress by."""
        return int(self.lake.open("frames", self.clip.key).facts["frame_count"])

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

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def upstream(self) -> tuple[str, ...]:
        return self.inputs + self.after
