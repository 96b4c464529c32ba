"""Splitting a table's text into blocks of rows, and a block into Arrow columns."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.layout import Layout, filled_rows
from pose_pipeline.formats.spreadsheet.numbers import is_filled, to_mask
from pose_pipeline.formats.text import opened_text


@dataclass(frozen=True)
class TextBlock:
    """Whole rows."""

    layout: Layout
    text: bytes
    """UTF-8, with plain line feeds."""
    lines_above: int

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, after the number in the file of its last line."""
        for line, cells in filled_rows(io.StringIO(self.text.decode()), self.layout.delimiter):
            yield self.lines_above + line, cells

    def split(self, measured: Collection[str], short_rows_allowed: bool) -> Any:
        """The same rows as an Arrow batch: trimmed strings, or floats for the `measured` if all are plain numbers."""
        text, delimiter = self.text, self.layout.delimiter
        # Arrow is many times faster than `csv`, which is kept for ragged rows and stray quotes.
        if not (_has_open_quote(text) or (b" " in text and f'{delimiter} "'.encode() in text)):
            for floats in (measured, ()) if measured and delimiter != ";" else ((),):
                with suppress(pa.ArrowInvalid):
                    return _without_blank_rows(self._by_arrow(text, floats))
        return self._by_arrow(self._regular_rows(short_rows_allowed).encode(), ())

    def _by_arrow(self, text: bytes, floats: Collection[str]) -> Any:
        types = {str(at): pa.float64() if name in floats else pa.string() for at, name in enumerate(self.layout.names)}
        # Arrow gets its own copy: a thread of its that lets go of Python's bytes during exit aborts the process.
        owned = pa.allocate_buffer(len(text) or 1)
        pa.FixedSizeBufferWriter(owned).write(text or b"\n")
        table = arrow_csv.read_csv(
            pa.BufferReader(owned),
            arrow_csv.ReadOptions(column_names=list(types), block_size=min(len(owned), 2**30), use_threads=False),
            arrow_csv.ParseOptions(delimiter=self.layout.delimiter, newlines_in_values=b'"' in text),
            arrow_csv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False),
        )
        batches = table.combine_chunks().to_batches()
        batch = batches[0] if batches else pa.record_batch([pa.nulls(0, kind) for kind in types.values()], list(types))
        if b" " in text or b"\t" in text or not text.isascii():
            trimmed = [cells if cells.type == pa.float64() else pc.utf8_trim_whitespace(cells) for cells in batch]
            return pa.record_batch(trimmed, list(types))
        return batch

    def _regular_rows(self, short_rows_allowed: bool) -> str:
        """The text written again, with as many cells in each row as the header has."""
        layout, width = self.layout, len(self.layout.names)
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=layout.delimiter)
        has_open_quote, previous = _has_open_quote(self.text), self.lines_above
        try:
            for line, cells in self.rows():
                if any(cells[width:]) or (len(cells) < width and not short_rows_allowed):
                    cause = "the file cut short" if len(cells) < width else f"there a stray {layout.delimiter!r}"
                    raise layout.error(line, f"{len(cells)} cells under {width} headings; is {cause}?")
                if has_open_quote and any("\n" in cell for cell in cells):
                    raise layout.error(previous + 1, "a quotation mark is never closed")
                previous = line
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
        except csv.Error as error:
            raise UserError(f"{layout.path}, after line {previous}: {error}; is a quotation mark left open?") from None
        return regular.getvalue()


def text_blocks(layout: Layout, characters: int) -> Iterator[TextBlock]:
    """The text under the header, in one or more blocks of about so many `characters`; -1 gives it all."""
    with opened_text(layout.path) as file:
        for _ in range(layout.header_lines):
            file.readline()
        lines_above, text = layout.header_lines, file.read(characters)
        while True:
            lines = [(text + file.readline()).encode()]
            # A quoted cell can hold line breaks. Past the longest cell that `csv` takes, the mark is a stray.
            is_open, room = _has_open_quote(lines[0]), csv.field_size_limit()
            while is_open and room > 0 and (line := file.readline().encode()):
                lines.append(line)
                is_open, room = is_open != _has_open_quote(line), room - len(line)
            yield (block := TextBlock(layout, b"".join(lines), lines_above))
            if not (text := file.read(characters)):
                return
            lines_above += _count(block.text, b"\n")


def _has_open_quote(text: bytes) -> bool:
    return b'"' in text and _count(text, b'"') % 2 == 1


def _count(text: bytes, character: bytes) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _without_blank_rows(batch: Any) -> Any:
    filled = np.zeros(len(batch), bool)
    for place in range(batch.num_columns):
        filled |= to_mask(is_filled(batch.column(place)))
        if filled.all():
            return batch
    return batch.filter(filled)
