"""A long table of measurements, a block of rows at a time.

Arrow reads regular rows, as programs write them, many times faster than `data_rows`. From the first block that is not
regular, `data_rows` reads the rest, so it alone decides what an odd row means and words the errors.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.formats.spreadsheet.header import Header, Row
from pose_pipeline.formats.spreadsheet.sheet import Sheet, data_rows, file_decimal_marks, row_at, row_blocks
from pose_pipeline.formats.text import is_gzipped, opened_bytes

_BLOCK_BYTES = 2**21
_MAX_LINE_BYTES = 2**21


def read_blocks(
    header: Header, key: int | None, measured: Collection[str], short_rows_allowed: bool = True
) -> Iterator[Sheet]:
    """The rows as one or more sheets, in which the `measured` columns can be read only as `numbers` or a `matrix`.

    `key` is a column that every row fills, if there is one. People leave out a row's last cells, but in a program's
    output a short row means that the file was cut.
    """
    marks_in_file, rows_read = cache(partial(file_decimal_marks, header)), 0
    decimal = "." if header.delimiter == "," else marks_in_file() or "."
    if len(decimal) == 1:
        with suppress(pa.ArrowInvalid):
            for batch in _regular_batches(header, key, measured, decimal):
                yield _ArrowSheet(header, batch, rows_read, marks_in_file)
                rows_read += len(batch)
            if rows_read:
                return
    blocks = row_blocks(header, islice(data_rows(header, short_rows_allowed), rows_read, None))
    yield Sheet(header, next(blocks, []), marks_in_file)
    yield from (Sheet(header, rows, marks_in_file) for rows in blocks)


def _regular_batches(header: Header, key: int | None, measured: Collection[str], decimal: str) -> Iterator[Any]:
    """Raises `ArrowInvalid` at a batch that Arrow cannot read, or might not read as `data_rows` does."""
    types = {str(at): pa.float64() if name in measured else pa.string() for at, name in enumerate(header.names)}
    parsing = arrow_csv.ParseOptions(delimiter=header.delimiter)
    converting = arrow_csv.ConvertOptions(column_types=types, null_values=["", "NA"], decimal_point=decimal)
    reading = arrow_csv.ReadOptions(column_names=list(types), skip_rows=header.line_count, use_threads=False)
    for lines in _whole_lines(header.path):
        reading.block_size = len(lines)
        table = arrow_csv.read_csv(pa.BufferReader(lines), reading, parsing, converting)
        reading.skip_rows = 0
        for batch in filter(len, table.combine_chunks().to_batches()):
            texts = (batch[at].buffers()[2].to_pybytes() for at, kind in types.items() if kind == pa.string())
            if any(mark in text for text in texts for mark in (b'"', b"\n", b"\r")):
                raise pa.ArrowInvalid("a quotation mark may be out of place")
            if key is not None and not pc.min(pc.binary_length(pc.utf8_trim_whitespace(batch[key]))).as_py():
                raise pa.ArrowInvalid("a row may be blank")
            yield batch


def _whole_lines(path: Path) -> Iterator[Any]:
    """The file in blocks that end with a line. Arrow's own streaming reader would hold 32 blocks ahead.

    Arrow owns their memory, since a thread of Arrow's that releases Python's bytes during exit aborts the process.
    """
    with opened_bytes(path) as file, pa.input_stream(str(path), "gzip" if is_gzipped(path) else None) as source:
        while True:
            start = file.tell()
            file.seek(_BLOCK_BYTES, os.SEEK_CUR)
            if len(file.readline(_MAX_LINE_BYTES)) == _MAX_LINE_BYTES:
                raise pa.ArrowInvalid("lines do not end with a line feed")
            if not (lines := source.read_buffer(file.tell() - start)).size:
                return
            yield lines


def _to_numpy(array: Any) -> Any:
    """`Array.to_numpy` would import pandas, which takes longer than reading most tables."""
    return np.from_dlpack(array)


class _ArrowSheet(Sheet):
    """A sheet whose cells are in an Arrow batch. Its rows are read again only to report an error."""

    def __init__(self, header: Header, batch: Any, rows_above: int, marks_in_file: Callable[[], str]) -> None:
        super().__init__(header, (), marks_in_file)
        self._batch, self._rows_above = batch, rows_above

    def __len__(self) -> int:
        return len(self._batch)

    def matrix(self, columns: Sequence[str | int]) -> Floats:
        values = self._floats(columns)
        return super().matrix(columns) if np.isinf(values).any() else values

    def _floats(self, columns: Sequence[str | int]) -> Floats:
        chosen = self._batch.select([self._index(column) for column in columns])
        return np.asarray(chosen.to_tensor(null_to_nan=True, row_major=False).to_numpy())  # This spares a transpose.

    def _row(self, row: int) -> Row:
        return row_at(self.header, self._rows_above + row)

    def _cells(self, column: str | int) -> list[str]:
        return [cell.strip() for cell in self._batch[self._index(column)].to_pylist()]

    def _factorised(self, column: str | int) -> tuple[list[str], Ints]:
        encoded = self._batch[self._index(column)].dictionary_encode()
        return [cell.strip() for cell in encoded.dictionary.to_pylist()], _to_numpy(encoded.indices)

    def _parsed(self, column: str | int, whole: bool = False) -> Floats:
        cells = self._batch[self._index(column)]
        if cells.type == pa.float64():
            return self._floats([column])[:, 0]
        if pc.all(pc.ascii_is_decimal(cells)).as_py():
            return _to_numpy(cells.cast(pa.float64()))
        return super()._parsed(column, whole)
