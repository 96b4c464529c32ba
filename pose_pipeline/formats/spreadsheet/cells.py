"""The text of single cells."""

import re
from functools import lru_cache

_FORMULA_START = r"[=+\-@\t\r]"


@lru_cache  # A wide header repeats a few titles many times.
def column_name(title: str) -> str:
    """`Start s ` and `start-s` both mean `start_s`."""
    return re.sub(r"[\s_-]+", "_", title.strip().lower())


def as_text(name: str) -> str:
    """`name` as a cell that no spreadsheet takes for a formula. `from_text` undoes it."""
    return f"'{name}" if re.match(f"'*{_FORMULA_START}", name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(f"'+{_FORMULA_START}", cell) else cell
