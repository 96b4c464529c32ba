"""The lake as it is at one moment, held by hard links.

DuckDB opens a file more than once in a query, so one that is replaced meanwhile fails the query; and a join could
meet one table before an update and another after it. A link costs no space, and its content never changes.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from pose_pipeline.lake.store import Lake


@dataclass(frozen=True)
class LinkedLake(Lake):
    """A snapshot's links. Snapshots share a lasting folder per clip, since folders cost far more than links."""

    name: str

    def location(self, table: str, clip: str) -> str:
        return f"{self.root}/clip={clip}/{self.name}-{table}.parquet"


class Snapshot:
    """`lake` holds the given tables until `release`. Where links cannot be made, it is the live lake."""

    def __init__(self, live: Lake, tables: Sequence[str], clips: Sequence[str], home: Path) -> None:
        self._live, self._tables, self._clips = live, tables, clips
        self._linked = LinkedLake(home, uuid4().hex)
        self._in_use = FileLock(home / f"{self._linked.name}.lock", thread_local=False)
        self._unlinked: list[tuple[int, ...] | None] | None = None
        try:
            _sweep(home)
            self._in_use.acquire()
            self.lake: Lake = self._linked
            for clip in clips:
                self._link(clip)
        except OSError:  # A read-only study, another user's files, or a drive without links.
            self.release()
            self.lake, self._unlinked = live, self._identities(clips)

    @property
    def has_changed(self) -> bool:
        return self._unlinked is not None and self._unlinked != self._identities(self._clips)

    def release(self) -> None:
        if self._in_use.is_locked:
            self._unlink(self._clips)
            self._in_use.release()
            with suppress(OSError):
                Path(self._in_use.lock_file).unlink()

    def _link(self, clip: str) -> None:
        """Link the clip's tables, and start again if one changed meanwhile, so that the links are consistent."""
        Path(f"{self._linked.root}/clip={clip}").mkdir(exist_ok=True)
        while True:
            before = self._identities([clip])
            for table in compress(self._tables, before):
                with suppress(FileNotFoundError):
                    os.link(self._live.location(table, clip), self._linked.location(table, clip))
            if before == self._identities([clip]):
                return
            self._unlink([clip])

    def _unlink(self, clips: Iterable[str]) -> None:
        for clip, table in product(clips, self._tables):
            with suppress(OSError):
                os.unlink(self._linked.location(table, clip))  # noqa: PTH108

    def _identities(self, clips: Iterable[str]) -> list[tuple[int, ...] | None]:
        return [self._live.identity(table, clip) for clip in clips for table in self._tables]


def _sweep(home: Path) -> None:
    """Remove the snapshots of processes that were killed."""
    for lock in home.glob("*.lock"):
        with suppress(OSError):  # Its owner holds the lock, or on Windows some program has one of its files open.
            with FileLock(lock, blocking=False):
                for link in home.glob(f"clip=*/{lock.stem}-*"):
                    link.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)
