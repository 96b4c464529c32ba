"""The stamps of the stored tables, cached so that an unchanged Parquet file is opened only once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.lake.store import Lake, Stamp, StoredTable
from pose_pipeline.study.cache.memo import Memos


@dataclass(frozen=True)
class Stamps:
    lake: Lake
    memos: Memos

    def of(self, table: str, key: str) -> Stamp | None:
        """The stored table's stamp, without its facts; None if there is no such file."""
        if (identity := self.lake.identity(table, key)) is None:
            return None

        def read() -> Any:
            try:
                stamp = self.lake.open(table, key).stamp
            except (pa.ArrowInvalid, OSError):  # A damaged file has no fingerprint, so it is computed again.
                return None, {}
            return stamp.fingerprint, stamp.recipe

        return Stamp(*self.memos.of(key).keyed(table, identity, read))

    def content(self, key: str) -> tuple[str, ...]:
        """The digests of the recording that the clip's tables were made from; empty if it has none."""
        stamp = self.of("frames", key)
        return tuple(stamp.recipe["files"]["recording"]) if stamp and stamp.fingerprint else ()

    def record(self, key: str) -> Record | None:
        stamp = self.of(UPDATES.name, key)
        return Record(**stamp.recipe) if stamp and stamp.recipe else None

    def was_archived(self, key: str) -> bool:
        """Whether its record says so. All clips' answers share one memo, since every run and tick asks."""
        if (identity := self.lake.identity(UPDATES.name, key)) is None:
            return False
        memo = self.memos.of(UPDATES.name)
        return bool(memo.keyed(key, identity, lambda: bool((record := self.record(key)) and record.was_archived)))

    def tracks(self, key: str) -> list[str]:
        """The names of the clip's tracks; none if they are not computed."""
        return self._recalled("track_metrics", key, lambda stored: stored.read(["track"])[0].to_pylist())

    def failed_checks(self, key: str) -> list[str]:
        """A phrase for each stored check that the clip's poses fail."""

        def read(stored: StoredTable) -> list[str]:
            failed = (row for row in stored.read().to_pylist() if not row["passed"])
            return [f"{row['name']} is {row['value'] or 0:.3g} ({row['meaning']})" for row in failed]

        return self._recalled("checks", key, read)

    def decisions(self, key: str) -> list[str]:
        """What was decided about the clip's pose files without being told."""
        return self._recalled("detections", key, lambda stored: stored.facts.get("decisions", []))

    def _recalled(self, table: str, key: str, read: Callable[[StoredTable], list[str]]) -> list[str]:
        if (identity := self.lake.identity(table, key)) is None:
            return []

        def attempt() -> list[str]:
            try:
                return read(self.lake.open(table, key))
            except (pa.ArrowInvalid, OSError):
                return []

        return list(self.memos.of(table).keyed(key, identity, attempt))
