"""The rows under a header, as columns of text and numbers."""

import csv
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, pairwise, tee, zip_longest
from pathlib import Path
from typing import SupportsInt

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.threads import batched
from pose_pipeline.formats.spreadsheet import numbers
from pose_pipeline.formats.spreadsheet.cells import NO_SYNONYMS, Synonyms, from_text
from pose_pipeline.formats.spreadsheet.header import Header, Row, filled_rows, read_header
from pose_pipeline.formats.text import opened_text

_CELLS_PER_BLOCK = 2**16
_DITTOS = ('"', "''", "“", "”", "„", "〃")


class Sheet:
    """Some or all of a file's rows. A column is given by its name or its index."""

    def __init__(self, header: Header, rows: Sequence[Row], marks_in_file: Callable[[], str]) -> None:
        self.header, self._rows, self._marks_in_file = header, rows, marks_in_file

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that have a title, in the form of `column_name`."""
        return tuple(self.header.index_of)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, column: str) -> bool:
        return column in self.header.index_of

    def text(self, column: str | int) -> list[str | None]:
        """The column's cells, with None for an empty one. Cells that look the same are the same."""
        return [_composed(cell).replace("\xa0", " ") or None for cell in self._cells(column)]

    def codes(self, column: str | int, code_of: dict[str, int], required: bool = False) -> Ints:
        """Each cell's code, or -1 if it is empty. `code_of` gains the next code for each value that it lacks."""
        distinct, indices = self._factorised(column)
        known = [code_of.setdefault(_composed(cell), len(code_of)) if cell else -1 for cell in distinct]
        codes = np.array(known, np.int32).take(indices)
        self._refuse(required & (codes < 0), column, "is empty")
        return codes

    def numbers(self, column: str | int, required: bool = False) -> Floats:
        """The column as float64, with NaN where a cell is empty or says NA, NaN or the like."""
        values = self._parsed(column)
        self._refuse(~np.isfinite(values) if required else np.isinf(values), column, "is not a number")
        return values

    def matrix(self, columns: Sequence[str | int]) -> Floats:
        """The `numbers` of several columns, as (rows, columns)."""
        return np.column_stack([self.numbers(column) for column in columns])

    def integers(self, column: str | int) -> Ints:
        """The column as int64. Every cell must hold a whole number."""
        values = self._parsed(column, whole=True)
        self._refuse(~np.isfinite(values), column, "is not a number")
        self._refuse((values != np.rint(values)) | (np.abs(values) > 2**53), column, "is not a whole number")
        return values.astype(np.int64)

    def is_numeric(self, column: str | int) -> bool:
        """Whether the column has a number, and nothing but numbers and gaps."""
        values = self._parsed(column)
        return not np.isinf(values).any() and not np.isnan(values).all()

    def error(self, row: SupportsInt, message: str) -> UserError:
        """An error that names the file, and the line of this sheet's `row`."""
        return self.header.error(self._row(int(row))[0], message)

    def _index(self, column: str | int) -> int:
        return column if isinstance(column, int) else self.header.index_of[column]

    def _row(self, row: int) -> Row:
        return self._rows[row]

    def _cells(self, column: str | int) -> list[str]:
        index = self._index(column)
        return [cells[index] for _, cells in self._rows]

    def _factorised(self, column: str | int) -> tuple[list[str], Ints]:
        """The column's distinct cells in order of appearance, and each row's index among them."""
        index_of: dict[str, int] = {}
        indices = [index_of.setdefault(cell, len(index_of)) for cell in self._cells(column)]
        return list(index_of), np.array(indices, np.int32)

    def _parsed(self, column: str | int, whole: bool = False) -> Floats:
        cells = self._cells(column)
        try:
            if whole:  # Among whole numbers, 1.000 is ambiguous whatever the other cells show.
                numbers.refuse_ambiguous(cells, ".,")
            return numbers.parse(cells, self.header.delimiter, self._marks_in_file)
        except numbers.AmbiguousNumber as ambiguous:
            complaint = "could be a decimal or thousands; drop the separator, or add a 0 to the decimals"
            raise self._cell_error(ambiguous.args[0], column, complaint) from None

    def _refuse(self, rows: Bools, column: str | int, complaint: str) -> None:
        if rows.any():
            raise self._cell_error(int(rows.argmax()), column, complaint)

    def _cell_error(self, row: int, column: str | int, complaint: str) -> UserError:
        line, cells = self._row(row)
        title, value = column if isinstance(column, str) else f"column {column + 1}", cells[self._index(column)]
        return self.header.error(line, f"{title} {value!r} {complaint}" if value else f"{title} is empty")


def read_sheet(path: Path, required: Collection[str], synonyms: Synonyms = NO_SYNONYMS) -> Sheet:
    """All the rows under the first that has the `required` column names."""
    header = read_header(path, required, synonyms)
    return Sheet(header, list(with_dittos_filled(data_rows(header))), cache(partial(file_decimal_marks, header)))


def with_dittos_filled(rows: Iterable[Row]) -> Iterator[Row]:
    """A cell that is only a ditto mark means the cell above it."""
    above: list[str] = []
    for line, cells in rows:
        above = [over if cell in _DITTOS and over else cell for cell, over in zip_longest(cells, above)]
        yield line, above


def _with_dittos_quoted(lines: Iterable[str], header: Header) -> Iterator[str]:
    """A ditto mark that is typed bare would open a quotation, and swallow the rows below."""

    def is_whole_row(line: str) -> bool:
        cells = [cell.strip() for cell in line.split(header.delimiter)]
        return len(cells) == len(header.names) and cells.count('"') == line.count('"')

    is_quoted = False
    for line, following in pairwise(chain(lines, [""])):
        if '"' in line:
            if not is_quoted and is_whole_row(line) and (is_whole_row(following) or not following.count('"') % 2):
                line = line.replace('"', 4 * '"')
            is_quoted ^= line.count('"') % 2 == 1
        yield line


def data_rows(header: Header, short_rows_allowed: bool = True) -> Iterator[Row]:
    """The rows under `header` that are not blank, each with as many cells as the header has."""
    width, previous = len(header.names), header.line_count
    with opened_text(header.path) as file:
        lines, raw_lines = tee(_with_dittos_quoted(islice(file, header.line_count, None), header))
        try:
            for lines_read, cells in filled_rows(lines, header.delimiter):
                line = header.line_count + lines_read
                raw = "".join(islice(raw_lines, line - previous))
                if len(cells) != width:
                    if any(cells[width:]) or (len(cells) < width and not short_rows_allowed):
                        cause = "the file cut short" if len(cells) < width else f"there a stray {header.delimiter!r}"
                        raise header.error(line, f"{len(cells)} cells under {width} headings; is {cause}?")
                    cells = cells[:width] + [""] * (width - len(cells))
                if line > previous + 1 and raw.count('"') % 2 and any("\n" in cell for cell in cells):
                    raise header.error(previous + 1, "a quotation mark is never closed")
                yield line, cells
                previous = line
        except csv.Error as error:
            raise UserError(f"{header.path}, after line {previous}: {error}; is a quotation mark left open?") from None


def row_at(header: Header, row: SupportsInt) -> Row:
    """One of the `data_rows`, read again from the file to report an error."""
    return next(islice(data_rows(header), int(row), None))


def row_blocks(header: Header, rows: Iterator[Row]) -> Iterator[list[Row]]:
    return batched(rows, _CELLS_PER_BLOCK // len(header.names) + 1)


def file_decimal_marks(header: Header) -> str:
    """The decimal marks of the first block that shows any. Spreadsheets use semicolons where the mark is a comma."""
    for block in row_blocks(header, data_rows(header)):
        if marks := numbers.decimal_marks([cell for _, cells in block for cell in cells]):
            return marks
    return "," if header.delimiter == ";" else ""


def _composed(cell: str) -> str:
    """An accent can be stored as part of its letter or after it, and text that is pasted on macOS has both."""
    return unicodedata.normalize("NFC", from_text(cell))
