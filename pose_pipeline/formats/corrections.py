"""A person's corrections of identities: a table of `frame,x,y,track`."""

from collections.abc import Iterator
from pathlib import Path

from pose_pipeline.algorithms.identity.naming import Correction
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.sheet import read_sheet

_COLUMNS = ("frame", "x", "y", "track")


def read_corrections(file: Path, size: tuple[int, int] | None) -> Iterator[Correction]:
    """`size` is the picture's width and height, where it is known."""
    sheet = read_sheet(file, _COLUMNS)
    for index, name in enumerate(sheet.header.names):
        if name not in _COLUMNS and (name or any(sheet.text(index))):
            title = repr(sheet.header.rows[-1][index]) if name else index + 1
            raise UserError(
                f"{file}: column {title} is not understood. A correction only says who is who, "
                f"with the columns {', '.join(_COLUMNS)}"
            )
    code_of: dict[str, int] = {}
    tracks, names = sheet.codes("track", code_of, required=True), list(code_of)
    columns = sheet.integers("frame"), sheet.numbers("x", required=True), sheet.numbers("y", required=True), tracks
    for row, (frame, x, y, track) in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        if frame < 0:
            raise sheet.error(row, f"frame is {frame}, but frames are counted from 0")
        if size and not (-1 <= x <= size[0] and -1 <= y <= size[1]):
            raise sheet.error(row, f"({x:g}, {y:g}) is outside the {size[0]}×{size[1]} picture")
        yield Correction(frame, x, y, names[track], str(sheet.error(row, "")).rstrip(": "))
