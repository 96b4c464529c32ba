"""A person's corrections of identities: a table of `frame,x,y,track`."""

from collections.abc import Iterator
from pathlib import Path

from pose_pipeline.algorithms.identity.naming import Correction
from pose_pipeline.formats.spreadsheet.sheet import read_sheet


def read_corrections(file: Path, size: tuple[int, int] | None) -> Iterator[Correction]:
    """`size` is the picture's width and height, where it is known."""
    sheet = read_sheet(file, required=("frame", "x", "y", "track"))
    code_of: dict[str, int] = {}
    tracks, names = sheet.codes("track", code_of, required=True), list(code_of)
    columns = sheet.integers("frame"), sheet.numbers("x", required=True), sheet.numbers("y", required=True), tracks
    for row, (frame, x, y, track) in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        if frame < 0:
            raise sheet.error(row, f"frame is {frame}, but frames are counted from 0")
        if size and not (-1 <= x <= size[0] and -1 <= y <= size[1]):
            raise sheet.error(row, f"({x:g}, {y:g}) is outside the {size[0]}×{size[1]} picture")
        yield Correction(frame, x, y, names[track], str(sheet.error(row, "")).rstrip(": "))
