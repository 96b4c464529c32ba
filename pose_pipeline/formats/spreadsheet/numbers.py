"""Numbers from a column of Arrow cells, however they are spelled."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pose_pipeline.core.arrays import Bools, Floats

_NO_NUMBER = r"(?i)^(|nan|na|n/a|#n/a|<na>|null|none|-|–|—)$"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class AmbiguousNumber(Exception):
    """A cell such as 1,234, whose mark could be a decimal or separate thousands."""

    def __init__(self, rows: Bools) -> None:
        self.rows = rows


def parse(cells: Any, delimiter: str, marks_in_file: Callable[[], str]) -> tuple[Floats, Bools]:
    """The numbers, with NaN for a gap, and which cells hold something else."""
    if delimiter != ";":  # with semicolons, even 1.234 is in doubt
        with suppress(pa.ArrowInvalid):
            return _cast(cells)
    cells = pc.replace_substring(_with_decimal_points(cells, delimiter, marks_in_file), "−", "-")
    with suppress(pa.ArrowInvalid):
        return _cast(cells)
    unreadable = ~_matches(cells, f"{_NUMBER}|{_NO_NUMBER}")
    blank = pc.utf8_slice_codeunits(cells, 0, 0)  # Given a Python "", Arrow would import pandas.
    values, infinite = _cast(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, blank))
    return values, unreadable | infinite


def parse_whole(cells: Any, delimiter: str, marks_in_file: Callable[[], str]) -> tuple[Floats, Bools]:
    """Likewise for whole numbers, where 1.000 is in doubt whatever the other cells show."""
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return _cast(cells)
    _refuse_ambiguous(_matches(cells, _MAYBE_THOUSANDS))
    return parse(cells, delimiter, marks_in_file)


def decimal_marks(columns: Iterable[Any]) -> str:
    """Which of the point and the comma some cell plainly uses as a decimal mark."""
    clear = [cells.filter(pc.invert(pc.match_substring_regex(cells, _MAYBE_THOUSANDS))) for cells in columns]
    return "".join(
        mark for mark in ".," if any(_matches(cells, rf"^[+-]?[\d., ]*[{mark}]\d+$").any() for cells in clear)
    )


def is_filled(cells: Any) -> Any:
    return cells.is_valid() if cells.type == pa.float64() else pc.binary_length(cells).cast(pa.bool_())


def to_numpy(numbers: Any) -> Any:
    """Arrow's own conversion would import pandas, which takes longer than reading most tables."""
    return np.from_dlpack(numbers).copy()


def to_mask(booleans: Any) -> Bools:
    return to_numpy(booleans.cast(pa.uint8())).view(bool)


def _with_decimal_points(cells: Any, delimiter: str, marks_in_file: Callable[[], str]) -> Any:
    """`cells` without thousands separators and with decimal points."""
    doubtful, marks = _matches(cells, _MAYBE_THOUSANDS), decimal_marks([cells])
    if not marks and doubtful.any():
        marks = marks_in_file() or "," * (delimiter == ";")  # spreadsheets use semicolons where the comma is taken
    if len(marks) != 1:
        _refuse_ambiguous(doubtful)
    decimal, thousands = (".", ",") if marks == "." else (",", ".")
    _refuse_ambiguous(doubtful & _matches(cells, f"[{thousands}]"))
    grouped = rf"^([+-]?\d{{1,3}})[{thousands} \x{{a0}}\x{{202f}}](\d{{3}}(?:[{decimal}]\d+)?)$"
    return pc.replace_substring(pc.replace_substring_regex(cells, grouped, r"\1\2"), decimal, ".")


def _refuse_ambiguous(rows: Bools) -> None:
    if rows.any():
        raise AmbiguousNumber(rows)


def _cast(cells: Any) -> tuple[Floats, Bools]:
    """Numbers from cells that are all plain numbers or empty, and which are infinite."""
    filled = is_filled(cells)
    if filled.false_count:
        values = np.full(len(cells), np.nan)
        values[to_mask(filled)] = to_numpy(cells.filter(filled).cast(pa.float64()))
    else:
        values = to_numpy(cells.cast(pa.float64()))
    return values, np.isinf(values)


def _matches(cells: Any, pattern: str) -> Bools:
    return to_mask(pc.match_substring_regex(cells, pattern))
