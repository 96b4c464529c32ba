"""The stamps of the stored tables, cached so that an unchanged Parquet file is opened only once."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.lake.store import Lake, Stamp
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

    def tracks(self, key: str) -> list[str]:
        """The names of the clip's tracks; none if they are not computed."""
        if (identity := self.lake.identity("track_metrics", key)) is None:
            return []

        def read() -> Any:
            try:
                return self.lake.open("track_metrics", key).read(["track"])[0].to_pylist()
            except (pa.ArrowInvalid, OSError):
                return []

        return list(self.memos.of("tracks").keyed(key, identity, read))
