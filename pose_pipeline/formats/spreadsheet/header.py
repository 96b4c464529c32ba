"""Finding a table's header, and with it the delimiter.

A header is known by its column names. Sniffers go by the shape of the rows, and drop those above a ragged one.
"""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TextIO

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import NO_SYNONYMS, Synonyms, column_names
from pose_pipeline.formats.text import opened_text

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 30
_MAX_TITLE_LINES = 2**16  # This counts blank lines too.

Row = tuple[int, list[str]]
"""The number of a row's last line, and its cells without the spaces around them."""


@dataclass(frozen=True)
class Header:
    path: Path
    delimiter: str
    rows: list[list[str]]
    """The cells of the non-blank rows above the data. The last row names the columns."""
    line_count: int
    synonyms: Synonyms = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """Each column's name, in the form of `column_name`; empty if it has no title."""
        return column_names(self.rows[-1], self.synonyms)

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names) if name}

    def error(self, line: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {line}: {message}")


def find_header(
    path: Path,
    text: TextIO,
    is_header: Callable[[list[str]], bool],
    synonyms: Synonyms = NO_SYNONYMS,
    by_titles: bool = False,
) -> Header | None:
    """The first row whose names, or titles as typed, pass `is_header`, split so that it has most columns."""
    found = []
    for delimiter in _DELIMITERS:
        text.seek(0)
        rows = []
        with suppress(csv.Error):
            for line, cells in islice(filled_rows(islice(text, _MAX_TITLE_LINES), delimiter), _MAX_TITLE_ROWS):
                rows.append(cells)
                if is_header(cells if by_titles else column_names(cells, synonyms)):
                    found.append(Header(path, delimiter, rows, line, synonyms))
                    break
    return min(found, key=lambda header: (len(header.rows), -len(header.names)), default=None)


def read_header(path: Path, required: Collection[str], synonyms: Synonyms = NO_SYNONYMS) -> Header:
    """The first row that has all the `required` names."""
    with opened_text(path) as text:
        header = find_header(path, text, lambda names: set(required) <= set(names), synonyms)
        nearest = header or find_header(path, text, lambda names: bool(set(required) & set(names)), synonyms)
    if header is None:
        raise lacks_columns(path, [name for name in required if not nearest or name not in nearest.names], required)
    return checked(header)


def lacks_columns(path: Path, lacking: Collection[str], required: Collection[str]) -> UserError:
    return UserError(f"{path}: no column is headed {' or '.join(lacking)}; the header needs {', '.join(required)}")


def checked(header: Header) -> Header:
    for name, count in Counter(filter(None, header.names)).items():
        if count > 1:
            raise UserError(f"{header.path}: {count} columns are headed {name}")
    return header


def filled_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := list(map(str.strip, cells))):
            yield reader.line_num, stripped
