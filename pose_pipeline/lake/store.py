"""One Parquet file for each table and clip, replaced atomically, with a stamp in its footer."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import PARTIAL_SUFFIX, replacing, when_free
from pose_pipeline.lake.table import Columns, Table

FORMAT_VERSION = 1
STAMP_KEY = "pose_pipeline"
ROW_GROUP_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Stamp:
    """A file's provenance. It is stored in the Parquet footer, so it always matches the rows."""

    fingerprint: str | None = None
    """None marks the empty file that stands in for a result that was withdrawn."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The version, inputs, settings and file digests that the fingerprint hashes."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Values other than rows that later stages need, such as the skeleton."""
    format: int = FORMAT_VERSION


@dataclass(frozen=True)
class Lake:
    root: Path

    def file(self, table: str, clip: str) -> Path:
        return Path(self.location(table, clip))

    def location(self, table: str, clip: str) -> str:
        """Return the file's path as a string. A plan needs thousands, and a `Path` costs more than a `stat`."""
        return f"{self.root}/{table}/clip={clip}/data.parquet"

    def identity(self, table: str, clip: str) -> tuple[int, int, int] | None:
        """The file's size, time of writing and inode, which change when it is replaced; None if it is not there."""
        try:
            now = os.stat(self.location(table, clip))  # noqa: PTH116
        except FileNotFoundError:
            return None
        return now.st_size, now.st_mtime_ns, now.st_ino

    def clips(self, table: str) -> list[str]:
        return sorted(folder.name.removeprefix("clip=") for folder in (self.root / table).glob("clip=*"))

    def write(
        self,
        table: Table,
        clip: str,
        batches: Iterable[Columns | pa.Table],
        stamp: Stamp,
        before_publishing: Callable[[], None] = lambda: None,
    ) -> None:
        """Stream `batches` into the clip's file. `stamp.facts` is read last, so making the batches may fill it."""
        with replacing(self.file(table.name, clip)) as unfinished:
            with unfinished.open("wb") as file, _writer(file, table) as writer:
                for group in _row_groups(map(table.rows, batches)):
                    writer.write_table(group)
                writer.add_key_value_metadata({STAMP_KEY: json.dumps(asdict(stamp))})
            before_publishing()

    def open(self, table: str, clip: str) -> "StoredTable":
        return StoredTable(self.file(table, clip))

    def remove(self, table: str, clip: str) -> None:
        if (folder := self.file(table, clip).parent).exists():
            when_free(lambda: shutil.rmtree(folder))

    def move(self, table: str, clip: str, new_clip: str) -> None:
        if (folder := self.file(table, clip).parent).exists():
            self.remove(table, new_clip)
            when_free(lambda: folder.rename(self.file(table, new_clip).parent))

    def sweep(self, table: str, clip: str) -> None:
        """Remove what a killed writer left. Call it only while holding the clip's lock."""
        for unfinished in self.file(table, clip).parent.glob(f".*{PARTIAL_SUFFIX}"):
            unfinished.unlink()


class StoredTable:
    """A clip's file, open for reading whole or by frames. Several threads may read frames at once."""

    def __init__(self, path: Path) -> None:
        self._file = pq.ParquetFile(pa.OSFile(str(path)))
        self.row_count: int = self._file.metadata.num_rows
        stored = json.loads((self._file.metadata.metadata or {}).get(STAMP_KEY.encode(), "{}"))
        if stored.get("format", 0) > FORMAT_VERSION:
            raise UserError(f"{path}: written by a newer pose-pipeline (format {stored['format']}); upgrade to use it")
        self.stamp = Stamp(**stored)
        self._recent_group = lru_cache(maxsize=2)(partial(self._file.read_row_group, use_threads=False))
        self._reading = Lock()

    @property
    def facts(self) -> dict[str, Any]:
        return self.stamp.facts

    def close(self) -> None:
        self._file.close(force=True)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return self._file.read(columns, use_threads=False)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Every row, in stored order, a few megabytes at a time."""
        for group in range(self._file.num_row_groups):
            yield self._file.read_row_group(group, columns, use_threads=False)

    def between(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows of frames `start` up to `stop`, in stored order."""
        parts = list(self.batches_between(start, stop, columns))
        return pa.concat_tables(parts or [self._file.schema_arrow.empty_table().select(self._with_frame(columns))])

    def batches_between(self, start: int, stop: int, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Yield those frames' rows a row group at a time. The last two groups are cached, since windows overlap."""
        for group, (first, last) in enumerate(self._frame_spans):
            if first < stop and last >= start:
                with self._reading:
                    rows = self._recent_group(group, self._with_frame(columns))
                yield _frames_between(rows, start, stop)

    def _with_frame(self, columns: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["frame", *(columns or self._file.schema_arrow.names)]))

    @cached_property
    def _frame_spans(self) -> list[tuple[int, int]]:
        metadata, column = self._file.metadata, self._file.schema.names.index("frame")
        statistics = (metadata.row_group(i).column(column).statistics for i in range(metadata.num_row_groups))
        return [(each.min, each.max) for each in statistics]


def _frames_between(rows: pa.Table, start: int, stop: int) -> pa.Table:
    frame = np.asarray(rows["frame"])
    wanted = np.flatnonzero((frame >= start) & (frame < stop))
    contiguous = len(wanted) and wanted[-1] - wanted[0] + 1 == len(wanted)
    return rows.slice(wanted[0], len(wanted)) if contiguous else rows.take(wanted)


def _writer(file: BinaryIO, table: Table) -> pq.ParquetWriter:
    # Coordinates seldom repeat, so they compress better split by byte than through a dictionary.
    measured = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    plain = [field.name for field in table.schema if not pa.types.is_binary(field.type)]
    return pq.ParquetWriter(
        file,
        table.schema,
        compression="zstd",
        use_dictionary=[name for name in plain if name not in measured],
        use_byte_stream_split=measured,
        write_statistics=plain,
    )


def _row_groups(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    size = 0
    for batch in filter(len, batches):
        waiting.append(batch)
        size += batch.nbytes
        if size >= ROW_GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)
