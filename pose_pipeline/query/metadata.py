"""`metadata.csv` as SQL sees it: every column, with a type that fits what is in it."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime

from pose_pipeline.formats.spreadsheet.sheet import Sheet
from pose_pipeline.lake.table import CLIP, Column, Table
from pose_pipeline.lake.views import View, values_view
from pose_pipeline.study.recordings.metadata import MEANINGFUL, Metadata

METADATA_ROWS = Table(
    "metadata_rows",
    "A row per recording, and one for each animal that `metadata.csv` describes, with the file's columns.",
    (
        Column("track", "VARCHAR", "The animal; NULL in the recording's own row, which fills an animal's blanks."),
        Column("path", "VARCHAR", "The recording's path from `recordings/`."),
    ),
)
_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y")
_CODE = re.compile(r"[+-]?0\d|\d{16}|\d+[eE]\d")
"""Matches identifiers that would read as numbers, such as 007, a microchip's number or well 12E3."""


def metadata_view(metadata: Metadata, paths: Mapping[str, str]) -> View:
    """`paths` gives each clip's path by its key."""
    sheet = metadata.sheet
    typed = [_typed(sheet, name) for name in sheet.columns if name not in ("path", "track")] if sheet else []
    described: dict[str | None, dict[str | None, list[object]]] = defaultdict(dict)
    for row, (path, track) in enumerate(metadata.subjects):
        described[path][track] = [values[row] for _, values in typed]
    rows = []
    for key, path in paths.items():
        shared = described[path].get(None, [None] * len(typed))
        for track, own in ({None: shared} | described[path]).items():
            merged = (general if value is None else value for value, general in zip(own, shared, strict=True))
            rows.append((key, track, path, *merged))
    return values_view(METADATA_ROWS.name, (CLIP, *METADATA_ROWS.columns, *(column for column, _ in typed)), rows)


def _typed(sheet: Sheet, name: str) -> tuple[Column, Sequence[object]]:
    cells = sheet.text(name)
    given = [cell for cell in cells if cell]
    title = "metadata_clip" if name == CLIP.name else name
    if name in MEANINGFUL or (not any(map(_CODE.match, given)) and _keeps_its_meaning(sheet, name)):
        numbers = [None if math.isnan(value) else value for value in sheet.numbers(name).tolist()]
        whole = name == "count" or (name not in MEANINGFUL and all(not each or each.is_integer() for each in numbers))
        if whole and max((abs(each) for each in numbers if each), default=0) < 2**53:
            return Column(title, "BIGINT", ""), [None if each is None else int(each) for each in numbers]
        return Column(title, "DOUBLE", ""), numbers
    if given and len(readings := {_dates(cells, form) for form in _DATE_FORMS} - {()}) == 1:
        return Column(title, "DATE", ""), readings.pop()
    return Column(title, "VARCHAR", ""), cells  # This includes ambiguous dates, such as 01/02/2024.


def _keeps_its_meaning(sheet: Sheet, name: str) -> bool:
    """Whether a column can be numbers. A dose of `None` is a level, and animals 12.1 and 12.10 are two."""
    cells = sheet.text(name)
    if any(cell and cell.lower() == "none" for cell in cells) or not sheet.is_numeric(name):
        return False
    fractions = {cell: value for cell, value in zip(cells, sheet.numbers(name), strict=True) if value % 1 > 0}
    return len(set(fractions.values())) == len(fractions)


def _dates(cells: Sequence[str | None], form: str) -> tuple[date | None, ...]:
    """Parse the cells as dates of this `form`. The result is empty if any cell has another form."""
    try:
        return tuple(datetime.strptime(cell, form).date() if cell else None for cell in cells)
    except ValueError:
        return ()
