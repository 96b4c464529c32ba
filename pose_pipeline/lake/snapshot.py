"""The lake as it is at one moment, held by hard links.

DuckDB opens a file more than once in a query, so one that is replaced meanwhile fails the query; and a join could
meet one table before an update and another after it. A link costs no space, and its content never changes.
"""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from pose_pipeline.lake.store import Lake


@dataclass(frozen=True)
class LinkedLake(Lake):
    """Laid out with one folder for each clip, since making a folder costs more than a link."""

    def location(self, table: str, clip: str) -> str:
        return f"{self.root}/clip={clip}/{table}.parquet"


class Snapshot:
    """`lake` holds the given tables until `release`. Where links cannot be made, it is the live lake."""

    def __init__(self, live: Lake, tables: Sequence[str], clips: Sequence[str], home: Path) -> None:
        self._live, self._tables, self._clips = live, tables, clips
        self._folder = home / uuid4().hex
        self._in_use = FileLock(self._folder.with_suffix(".lock"), thread_local=False)
        self._unlinked: list[tuple[int, ...] | None] | None = None
        try:
            _sweep(home)
            self._in_use.acquire()
            self.lake: Lake = LinkedLake(self._folder)
            for clip in clips:
                self._link(clip)
        except OSError:  # A read-only study, another user's files, or a drive without links.
            self.release()
            self.lake, self._unlinked = live, self._identities(clips)

    @property
    def has_changed(self) -> bool:
        return self._unlinked is not None and self._unlinked != self._identities(self._clips)

    def release(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._in_use.release()
        with suppress(OSError):
            self._folder.with_suffix(".lock").unlink()

    def _link(self, clip: str) -> None:
        """A clip's files belong together at every moment, so links made while none of them changed do too."""
        folder = self._folder / f"clip={clip}"
        while True:
            before = self._identities([clip])
            folder.mkdir(parents=True)
            for table, identity in zip(self._tables, before, strict=True):
                with suppress(FileNotFoundError):
                    if identity:
                        os.link(self._live.location(table, clip), self.lake.location(table, clip))
            if before == self._identities([clip]):
                return
            shutil.rmtree(folder)

    def _identities(self, clips: Iterable[str]) -> list[tuple[int, ...] | None]:
        return [self._live.identity(table, clip) for clip in clips for table in self._tables]


def _sweep(home: Path) -> None:
    """Remove the snapshots of processes that were killed."""
    for folder in home.glob("*/"):
        with suppress(Timeout), FileLock(folder.with_suffix(".lock"), blocking=False):
            shutil.rmtree(folder, ignore_errors=True)
            folder.with_suffix(".lock").unlink(missing_ok=True)
