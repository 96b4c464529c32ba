"""The rows under a header, whole or a block at a time, as columns of text and numbers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa

from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import from_text
from pose_pipeline.formats.spreadsheet.layout import Layout, read_layout
from pose_pipeline.formats.spreadsheet.numbers import AmbiguousNumber, decimal_marks, parse, parse_whole, to_numpy
from pose_pipeline.formats.spreadsheet.splitting import TextBlock, text_blocks

_BLOCK_CHARACTERS = 2**21
_AMBIGUOUS = "could be a decimal or thousands; drop the separator, or add a 0 to the decimals"


@dataclass(frozen=True)
class Sheet:
    """Some or all of a file's rows. A column is given by its name or its place."""

    block: TextBlock
    batch: Any
    """The block's cells, in Arrow."""
    rows_above: int
    """How many rows of data the file has before these."""
    marks_in_file: Callable[[], str]

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that have a title, in the form of `column_name`."""
        return tuple(self.block.layout.place_of)

    def __len__(self) -> int:
        return len(self.batch)

    def __contains__(self, column: str) -> bool:
        return column in self.block.layout.place_of

    def text(self, column: str | int) -> list[str | None]:
        """None for an empty cell."""
        return [from_text(cell) or None for cell in self._cells(column).to_pylist()]

    def categories(self, column: str | int, required: bool = False) -> tuple[tuple[str, ...], Ints]:
        """The column's distinct values as they first appear, and each row's index among them; -1 for an empty cell."""
        index_of: dict[str, int] = {}
        codes = self.codes(column, index_of, required)
        return tuple(index_of), codes

    def codes(self, column: str | int, index_of: dict[str, int], required: bool = False) -> Ints:
        """Likewise over several blocks: `index_of` holds the values so far, and gains the new ones."""
        encoded = self._cells(column).dictionary_encode()
        values = map(from_text, encoded.dictionary.to_pylist())
        indices = np.array([index_of.setdefault(value, len(index_of)) if value else -1 for value in values], np.int32)
        codes = indices.take(to_numpy(encoded.indices))
        self._refuse(required & (codes < 0), column, "is empty")
        return codes

    def numbers(self, column: str | int, required: bool = False) -> Floats:
        """float64; NaN where a cell is empty or says NA, NaN or the like."""
        values, unreadable = self._parsed(column, parse)
        self._refuse(unreadable | np.isnan(values) if required else unreadable, column, "is not a number")
        return values

    def matrix(self, columns: Sequence[str | int]) -> Floats:
        """(rows, columns) the `numbers` of each, which for many `measured` columns is far quicker."""
        chosen = self.batch.select([self._place(column) for column in columns])
        if len(self) and set(chosen.schema.types) == {pa.float64()}:
            values = chosen.to_tensor(null_to_nan=True).to_numpy()
            if not np.isinf(values).any():
                return np.asarray(values)
        return np.column_stack([self.numbers(column) for column in columns])

    def integers(self, column: str | int) -> Ints:
        """int64, from a column in which every cell must have a whole number."""
        values, unreadable = self._parsed(column, parse_whole)
        self._refuse(unreadable | np.isnan(values), column, "is not a number")
        self._refuse((values != np.rint(values)) | (np.abs(values) > 2**53), column, "is not a whole number")
        return values.astype(np.int64)

    def is_numeric(self, column: str | int) -> bool:
        """Whether it has a number, and nothing but numbers and gaps."""
        values, unreadable = self._parsed(column, parse)
        return not unreadable.any() and not np.isnan(values).all()

    def error(self, row: SupportsInt, message: str) -> UserError:
        """An error that names the file, and the line of this sheet's `row`."""
        line, _ = next(islice(self.block.rows(), int(row), None))
        return self.block.layout.error(line, message)

    def _place(self, column: str | int) -> int:
        return column if isinstance(column, int) else self.block.layout.place_of[column]

    def _cells(self, column: str | int) -> Any:
        return self.batch.column(self._place(column))

    def _parsed(self, column: str | int, parser: Callable[..., tuple[Floats, Bools]]) -> tuple[Floats, Bools]:
        try:
            return parser(self._cells(column), self.block.layout.delimiter, self.marks_in_file)
        except AmbiguousNumber as ambiguous:
            raise self._cell_error(ambiguous.rows, column, _AMBIGUOUS) from None

    def _refuse(self, rows: Bools, column: str | int, complaint: str) -> None:
        if rows.any():
            raise self._cell_error(rows, column, complaint)

    def _cell_error(self, rows: Bools, column: str | int, complaint: str) -> UserError:
        """An error about the first of `rows`."""
        row, title = int(rows.argmax()), column if isinstance(column, str) else f"column {column + 1}"
        value = self._cells(column)[row].as_py()
        return self.error(row, f"{title} {value!r} {complaint}" if value else f"{title} is empty")


def read_sheet(path: Path, required: Collection[str]) -> Sheet:
    """All the rows under the first that has the `required` column names."""
    (sheet,) = read_blocks(read_layout(path, required), characters=-1)
    return sheet


def read_blocks(
    layout: Layout, measured: Collection[str] = (), short_rows_allowed: bool = True, characters: int | None = None
) -> Iterator[Sheet]:
    """The rows as one or more sheets of about so many `characters`; -1 gives them all.

    `measured` columns can be read only as `numbers` or a `matrix`, and are quicker to read. People leave out a row's
    last cells, but in a program's output a short row means that the file was cut.
    """
    rows_above, marks_in_file = 0, cache(partial(_marks_in_file, layout))
    for block in text_blocks(layout, characters or _BLOCK_CHARACTERS):
        yield (sheet := Sheet(block, block.split(measured, short_rows_allowed), rows_above, marks_in_file))
        rows_above += len(sheet)


def row_error(layout: Layout, row: SupportsInt, message: str) -> UserError:
    """An error that names the line of the file's `row`, once its block has been let go."""
    sheet = next(sheet for sheet in read_blocks(layout) if int(row) < sheet.rows_above + len(sheet))
    return sheet.error(int(row) - sheet.rows_above, message)


def _marks_in_file(layout: Layout) -> str:
    """The decimal marks of the first block that shows any."""
    return next(filter(None, (decimal_marks(sheet.batch.columns) for sheet in read_blocks(layout))), "")
