"""Tables as people type or save them.

Commas, semicolons or tabs may separate the cells, and numbers may have decimal commas. A byte-order mark, title lines,
blank rows and spaces around cells are passed over. The text is UTF-8.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, SupportsInt

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
_FORMULA_START = r"[=+\-@\t\r]"
_NO_NUMBER = r"(?i)^(|nan|na|n/a|#n/a|<na>|null|none|-|–|—)$"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def column_name(title: str) -> str:
    """`Start s ` and `start-s` both mean `start_s`."""
    return re.sub(r"[\s_-]+", "_", title.strip().lower())


def as_text(name: str) -> str:
    """`name` as a cell that no spreadsheet takes for a formula. `from_text` undoes it."""
    return f"'{name}" if re.match(f"'*{_FORMULA_START}", name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(f"'+{_FORMULA_START}", cell) else cell


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, int, list[str]] | None:
    """The delimiter, the place among non-blank rows and the cells of the first row whose names pass `is_header`."""
    found = []
    for delimiter in _DELIMITERS:
        try:
            for place, (_, cells) in enumerate(islice(_rows(io.StringIO(text), delimiter), _TITLE_ROWS)):
                if is_header([column_name(cell) for cell in cells]):
                    found.append((delimiter, place, cells))
                    break
        except csv.Error:
            continue
    return min(found, key=lambda header: (header[1], -len(header[2])), default=None)


def read_sheet(
    path: Path, required: Collection[str], short_rows_allowed: bool = True, measured: Collection[str] = ()
) -> "Sheet":
    """The table under the first row that has all the `required` column names."""
    text = read_text(path)
    header = find_header(text[: 2**20], lambda names: set(required) <= set(names))
    if header is None:
        nearest = find_header(text[: 2**20], lambda names: bool(set(required) & set(names)))
        lacking = [name for name in required if not nearest or name not in map(column_name, nearest[2])]
        raise UserError(f"{path}: no column is headed {' or '.join(lacking)}; the header needs {', '.join(required)}")
    sheet = Sheet(path, text, header[0], header[1] + 1, short_rows_allowed, measured)
    for name, count in Counter(sheet.columns).items():
        if count > 1:
            raise UserError(f"{path}: {count} columns are headed {name}")
    return sheet


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8 (in Excel, CSV UTF-8)") from None
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error


def _rows(lines: io.StringIO, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, after the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, a column at a time. A column is given by its name or its place."""

    path: Path
    content: str
    delimiter: str
    header_rows: int
    """How many non-blank rows come before the data. The last of them names the columns."""
    short_rows_allowed: bool = True
    """People leave out a row's last cells. In a program's output that means the file was cut."""
    measured: Collection[str] = ()
    """Columns that will be read only by `numbers`. Naming them makes a large file quicker to read."""

    @cached_property
    def header(self) -> list[list[str]]:
        """The cells of the rows above the data."""
        return [cells for _, cells in self._header[0]]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that have a title, in the form of `column_name`."""
        return tuple(map(column_name, self.titles))

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """The same, as typed."""
        return tuple(title for title in self.header[-1] if title)

    def __len__(self) -> int:
        return self._table.num_rows

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def text(self, column: str | int) -> list[str | None]:
        """None for an empty cell."""
        return [from_text(cell) or None for cell in self._cells(column).to_pylist()]

    def categories(self, column: str | int, required: bool = False) -> tuple[tuple[str, ...], Ints]:
        """The column's distinct values as they first appear, and each row's index among them; -1 for an empty cell."""
        encoded = self._cells(column).dictionary_encode()
        values, codes = [from_text(cell) for cell in encoded.dictionary.to_pylist()], _to_numpy(encoded.indices)
        if "" in values:
            blank = values.index("")
            self._refuse(required & (codes == blank), column, "is empty")
            codes = np.where(codes == blank, -1, codes - (codes > blank))
        return tuple(filter(None, values)), codes

    def numbers(self, column: str | int, required: bool = False) -> Floats:
        """float64; NaN where a cell is empty or says NA, NaN or the like."""
        values, unreadable = self._parsed(column)
        self._refuse(unreadable, column, "is not a number")
        self._refuse(required & np.isnan(values), column, "is not a number")
        return values

    def integers(self, column: str | int) -> Ints:
        """int64, from a column in which every cell must have a whole number."""
        import pyarrow.compute as pc

        if not pc.all(pc.ascii_is_decimal(cells := self._cells(column))).as_py():
            self._refuse_ambiguous(column, _matches(cells, _MAYBE_THOUSANDS))
        values = self.numbers(column, required=True)
        self._refuse((values != np.rint(values)) | (np.abs(values) > 2**53), column, "is not a whole number")
        return values.astype(np.int64)

    def is_numeric(self, column: str | int) -> bool:
        """Whether it has a number, and nothing but numbers and gaps."""
        values, unreadable = self._parsed(column)
        return not unreadable.any() and not np.isnan(values).all()

    def error(self, row: SupportsInt, message: str) -> UserError:
        """An error that names the file, and the line of data row `row`."""
        line, _ = next(islice(_rows(io.StringIO(self.content), self.delimiter), self.header_rows + int(row), None))
        return UserError(f"{self.path}, line {line}: {message}")

    @cached_property
    def _header(self) -> tuple[list[tuple[int, list[str]]], int]:
        """The header's rows, and where the data starts."""
        lines = io.StringIO(self.content[: 2**22])
        return list(islice(_rows(lines, self.delimiter), self.header_rows)), lines.tell()

    @cached_property
    def _table(self) -> Any:
        """The data in Arrow: trimmed strings, or floats for `measured` columns if all of them are plain numbers."""
        import pyarrow as pa
        import pyarrow.compute as pc

        body = self.content[self._header[1] :]
        table = None
        # Arrow is many times faster than `csv`, which is kept for ragged rows and stray quotes.
        if _quotes_are_plain(body, self.delimiter):
            for measured in (self.measured, ()) if self.measured and self.delimiter != ";" else ((),):
                with suppress(pa.ArrowInvalid):
                    table = self._split(body, measured)
                    break
        if table is None:
            table = self._split(self._regular_rows(), ())
        columns = table.columns
        if " " in body or "\t" in body or not body.isascii():
            columns = [cells if cells.type == "double" else pc.utf8_trim_whitespace(cells) for cells in columns]
        table, filled = pa.table(columns, table.column_names), np.zeros(len(table), bool)
        for cells in columns:
            filled |= _to_numpy(_is_filled(cells.combine_chunks()).cast("uint8")) > 0
            if filled.all():
                return table
        return table.filter(filled)

    def _split(self, body: str, measured: Collection[str]) -> Any:
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        kinds = ("double" if column_name(title) in measured else "string" for title in self.header[-1])
        types = {str(place): kind for place, kind in enumerate(kinds)}
        # Arrow gets its own copy: a thread of its that lets go of Python's bytes during exit aborts the process.
        owned = pa.allocate_buffer(len(encoded := (body or "\n").encode()))
        pa.FixedSizeBufferWriter(owned).write(encoded)
        return arrow_csv.read_csv(
            pa.BufferReader(owned),
            arrow_csv.ReadOptions(column_names=list(types), block_size=2**21, use_threads=False),
            arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values='"' in body),
            arrow_csv.ConvertOptions(column_types=types, null_values=[""]),
        )

    def _regular_rows(self) -> str:
        """The data written again, with as many cells in each row as the header has."""
        width = len(self.header[-1])
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self.delimiter)
        has_open_quote = self.content.count('"') % 2
        previous = self._header[0][-1][0]
        try:
            for line, cells in islice(_rows(io.StringIO(self.content), self.delimiter), self.header_rows, None):
                if any(cells[width:]) or (len(cells) < width and not self.short_rows_allowed):
                    cause = "is the file cut short?" if len(cells) < width else f"is there a stray {self.delimiter!r}?"
                    raise UserError(f"{self.path}, line {line}: {len(cells)} cells under {width} headings; {cause}")
                if has_open_quote and any("\n" in cell for cell in cells):
                    raise UserError(f"{self.path}, line {previous + 1}: a quotation mark is never closed")
                previous = line
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
        except csv.Error as error:
            raise UserError(f"{self.path}, after line {previous}: {error}; is a quotation mark left open?") from None
        return regular.getvalue()

    def _place(self, column: str | int) -> int:
        return column if isinstance(column, int) else [column_name(title) for title in self.header[-1]].index(column)

    def _cells(self, column: str | int) -> Any:
        return self._table.column(self._place(column)).combine_chunks()

    def _parsed(self, column: str | int) -> tuple[Floats, Any]:
        """The column's numbers, and which cells hold something else."""
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = self._cells(column)
        if self.delimiter != ";":  # with semicolons, even 1.234 is in doubt
            with suppress(pa.ArrowInvalid):
                return _cast(cells)
        cells = pc.replace_substring(self._with_decimal_points(column, cells), "−", "-")
        with suppress(pa.ArrowInvalid):
            return _cast(cells)
        unreadable = ~_matches(cells, f"{_NUMBER}|{_NO_NUMBER}")
        values, infinite = _cast(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, ""))
        return values, unreadable | infinite

    def _with_decimal_points(self, column: str | int, cells: Any) -> Any:
        """`cells` without thousands separators and with decimal points. It refuses to guess at a number like 1,234."""
        import pyarrow.compute as pc

        def shows_decimal(mark: str, among: Any) -> bool:
            return bool((_matches(among, rf"^[+-]?[\d., ]*[{mark}]\d+$") & ~_matches(among, _MAYBE_THOUSANDS)).any())

        doubtful = _matches(cells, _MAYBE_THOUSANDS)
        marks = [mark for mark in ".," if shows_decimal(mark, cells)]
        if not marks and doubtful.any():
            others = [other.combine_chunks() for other in self._table.columns]
            marks = [mark for mark in ".," if any(shows_decimal(mark, other) for other in others)]
            if not marks and self.delimiter == ";":  # spreadsheets use semicolons where the comma is taken
                marks = [","]
        if len(marks) != 1:
            self._refuse_ambiguous(column, doubtful)
        decimal, thousands = (".", ",") if marks == ["."] else (",", ".")
        self._refuse_ambiguous(column, doubtful & _matches(cells, f"[{thousands}]"))
        grouped = rf"^([+-]?\d{{1,3}})[{thousands} \x{{a0}}\x{{202f}}](\d{{3}}(?:[{decimal}]\d+)?)$"
        return pc.replace_substring(pc.replace_substring_regex(cells, grouped, r"\1\2"), decimal, ".")

    def _refuse_ambiguous(self, column: str | int, rows: Any) -> None:
        self._refuse(rows, column, "could be a decimal or thousands; drop the separator, or add a 0 to the decimals")

    def _refuse(self, rows: Any, column: str | int, complaint: str) -> None:
        """Raise an error about the first of `rows`, a mask, if there is one."""
        if rows.any():
            row, place = int(rows.argmax()), self._place(column)
            title = column if isinstance(column, str) else f"column {place + 1}"
            value = self._cells(column)[row].as_py()
            raise self.error(row, f"{title} {value!r} {complaint}" if value else f"{title} is empty")


def _quotes_are_plain(body: str, delimiter: str) -> bool:
    """Whether every quotation mark is closed, and none opens a cell after a space."""
    return '"' not in body or (body.count('"') % 2 == 0 and f'{delimiter} "' not in body)


def _is_filled(cells: Any) -> Any:
    import pyarrow.compute as pc

    return cells.is_valid() if cells.type == "double" else pc.binary_length(cells).cast("bool")


def _cast(cells: Any) -> tuple[Floats, Any]:
    """Numbers from cells that are all plain numbers or empty, and which are infinite."""
    filled = _is_filled(cells)
    if filled.false_count:
        values = np.full(len(cells), np.nan)
        values[_to_numpy(filled.cast("uint8")) > 0] = _to_numpy(cells.filter(filled).cast("double"))
    else:
        values = _to_numpy(cells.cast("double"))
    return values, np.isinf(values)


def _to_numpy(numbers: Any) -> Any:
    """Arrow's own conversion would import pandas, which takes longer than reading most tables."""
    return np.from_dlpack(numbers).copy()


def _matches(cells: Any, pattern: str) -> Any:
    """A NumPy mask of the Arrow strings in which `pattern` is found."""
    import pyarrow.compute as pc

    return _to_numpy(pc.match_substring_regex(cells, pattern).cast("uint8")).astype(bool)
