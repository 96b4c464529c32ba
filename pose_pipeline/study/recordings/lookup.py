"""Which recording a person means, in `metadata.csv` or on the command line."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pose_pipeline.core.errors import UserError


class PathLookup:
    def __init__(self, aliases: Mapping[str, Sequence[str]], yielding: Iterable[str] = ()) -> None:
        """`aliases` maps each recording's path to other paths that also mean it.

        The `yielding` paths are meant only where no other could be.
        """
        self._exact, self._yielding = aliases, set(yielding)
        self._by_path: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for path, others in aliases.items():
            for alias in map(folded, (path, *others)):
                for form in (alias, posixpath.splitext(alias)[0]):
                    self._by_path[form].add(path)
                    self._by_name[posixpath.basename(form)].add(path)

    def path_of(self, given: str) -> str | None:
        """Match the exact path first. Then match the path, then the file name, ignoring case and extension."""
        if (typed := given.replace("\\", "/").removeprefix("./").rstrip("/")) in self._exact:
            return typed
        inside = folded(typed).rpartition("recordings/")[2]
        found = self._by_path.get(folded(typed)) or self._by_path.get(inside) or self._by_name.get(inside) or set()
        if len(found := found - self._yielding or found) > 1:
            raise UserError(f"{given!r} could be {' or '.join(sorted(found)[:3])}; give its whole path")
        return next(iter(found), None)


def folded(path: str) -> str:
    """`path` in a form that ignores letter case, and how accents and spaces are encoded."""
    return unicodedata.normalize("NFC", path).replace("\xa0", " ").casefold()
