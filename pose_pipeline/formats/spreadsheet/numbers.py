"""Numbers from a column of cells, with either decimal mark and with or without thousands separators."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from pose_pipeline.core.arrays import Floats

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MISSING = {"", "nan", "+nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "–", "—"}
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


class AmbiguousNumber(Exception):
    """The argument is the row of a cell such as 1,234, whose mark could be a decimal or separate thousands."""


def parse(cells: Sequence[str], delimiter: str, marks_in_file: Callable[[], str]) -> Floats:
    """The numbers, with NaN where one is missing and infinity where a cell holds something else."""
    text = "".join(cells)
    if delimiter != ";" and text.isascii() and "_" not in text:  # With semicolons, even 1.234 is ambiguous.
        with suppress(ValueError):
            return np.array([float(cell or "nan") for cell in cells])
    marks = decimal_marks(cells)
    if not marks and any(map(_AMBIGUOUS.fullmatch, cells)):
        marks = marks_in_file()
    decimal, thousands = (".", ",") if marks == "." else (",", ".")
    refuse_ambiguous(cells, thousands if len(marks) == 1 else ".,")
    grouped = re.compile(rf"^([+-]?\d{{1,3}})[{thousands} \xa0\u202f](\d{{3}}(?:[{decimal}]\d+)?)$", re.ASCII)
    return np.array([_number(grouped.sub(r"\1\2", cell).replace(decimal, ".").replace("−", "-")) for cell in cells])


def decimal_marks(cells: Sequence[str]) -> str:
    """Which of the point and the comma some cell uses in a way that only a decimal mark is used."""

    def shows(mark: str) -> bool:
        decimal = re.compile(rf"[+-]?[\d., ]*[{mark}]\d+", re.ASCII)
        return any(mark in cell and decimal.fullmatch(cell) and not _AMBIGUOUS.fullmatch(cell) for cell in cells)

    return "".join(filter(shows, ".,"))


def refuse_ambiguous(cells: Sequence[str], marks: str) -> None:
    """Refuse the first cell in which one of `marks` could separate thousands."""
    for row, cell in enumerate(cells):
        if len(cell) > 4 and cell[-4] in marks and _AMBIGUOUS.fullmatch(cell):
            raise AmbiguousNumber(row)


def _number(cell: str) -> float:
    return float(cell) if _NUMBER.fullmatch(cell) else np.nan if cell.lower() in _MISSING else np.inf
