"""The text of single cells."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

_FORMULA_START = r"[=+\-@\t\r]"
Synonyms = Mapping[str, Sequence[str]]
"""For a column's name, the other titles that mean it, with the likeliest first."""
NO_SYNONYMS: Synonyms = {}


@lru_cache  # A wide header repeats a few titles many times.
def column_name(title: str) -> str:
    """`Start s ` and `start-s` both mean `start_s`."""
    return re.sub(r"[\s_-]+", "_", title.strip().lower())


def column_names(titles: Sequence[str], synonyms: Synonyms) -> list[str]:
    """Each title's `column_name`. Where no title is a name of `synonyms`, one that means it stands in for it."""
    names = [column_name(title) for title in titles]
    letters = [_letters(name) for name in names] if synonyms else []
    for name, others in synonyms.items():
        meant = (letters.index(each) for each in map(_letters, (name, *others)) if each in letters)
        if name not in names and (index := next(meant, None)) is not None:
            names[index] = name
    return names


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    """`Start (s)` and `start_s` have the same."""
    return re.sub(r"[\W_]", "", name)


def as_text(name: str) -> str:
    """`name` as a cell that no spreadsheet takes for a formula. `from_text` undoes it."""
    return f"'{name}" if re.match(f"'*{_FORMULA_START}", name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(f"'+{_FORMULA_START}", cell) else cell
