"""Finding a table's delimiter and header."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TextIO

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import column_name
from pose_pipeline.formats.text import opened_text

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
_TITLE_LINES = 2**16  # blank ones included


@dataclass(frozen=True)
class Layout:
    path: Path
    delimiter: str
    header: list[list[str]]
    """The cells of the non-blank rows above the data. The last of them names the columns."""
    header_lines: int

    @cached_property
    def names(self) -> list[str]:
        """Each column's name, in the form of `column_name`; empty if it has no title."""
        return [column_name(title) for title in self.header[-1]]

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names) if name}

    def error(self, line: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {line}: {message}")


def find_layout(path: Path, text: TextIO, is_header: Callable[[list[str]], bool]) -> Layout | None:
    """The layout in which the header is the first row whose names pass `is_header`."""
    found = []
    for delimiter in _DELIMITERS:
        text.seek(0)
        header = []
        with suppress(csv.Error):
            for line, cells in islice(filled_rows(islice(text, _TITLE_LINES), delimiter), _TITLE_ROWS):
                header.append(cells)
                if is_header([column_name(cell) for cell in cells]):
                    found.append(Layout(path, delimiter, header, line))
                    break
    return min(found, key=lambda layout: (len(layout.header), -len(layout.header[-1])), default=None)


def read_layout(path: Path, required: Collection[str]) -> Layout:
    """The layout in which the header is the first row that has all the `required` names."""
    with opened_text(path) as text:
        layout = find_layout(path, text, lambda names: set(required) <= set(names))
        nearest = layout or find_layout(path, text, lambda names: bool(set(required) & set(names)))
    if layout is None:
        lacking = [name for name in required if not nearest or name not in nearest.names]
        raise UserError(f"{path}: no column is headed {' or '.join(lacking)}; the header needs {', '.join(required)}")
    for name, count in Counter(filter(None, layout.names)).items():
        if count > 1:
            raise UserError(f"{path}: {count} columns are headed {name}")
    return layout


def filled_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, after the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped
