"""The SQL files: those that ship with the package, and a study's own, which replace any of the same name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pose_pipeline.formats.text import read_text
from pose_pipeline.lake.dependencies import dependencies
from pose_pipeline.lake.views import View

_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"
"""Holds a folder of SQL files for each subject. A wheel has the checkout's `sql/` inside the package."""


def sql_views(
    study_folder: Path, parse: Callable[[View], Sequence[list[str]]] = lambda view: dependencies(view.sql)
) -> dict[str, View]:
    """The views by lower-case name. `parse` gives a view's `dependencies`, which a caller may have remembered."""
    files = (*sorted(BUILT_IN.glob("*/[!.]*.sql")), *sorted((study_folder / "sql").glob("[!.]*.sql")))
    views = {file.stem.lower(): View(file.stem, read_text(file), file) for file in files}
    macros = {name for name, view in views.items() if view.is_macro}
    for name, view in views.items():
        relations, functions = parse(view)
        views[name] = replace(view, uses=frozenset({*relations, *macros.intersection(functions)} - {name}))
    return views
