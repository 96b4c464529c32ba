"""DuckDB views over the lake, and the SQL files that build on them."""

import glob
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.store import Lake
from pose_pipeline.lake.table import CLIP, Column, Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_STARTS_WITH_CREATE = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+CREATE", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class View:
    """A named query, or a file of CREATE MACRO statements that is named after its main macro."""

    name: str
    sql: str
    file: Path | None = None
    uses: frozenset[str] = frozenset()
    """The lower-case names of the tables, views and macro files that it needs. A generated view needs none."""

    @property
    def is_macro(self) -> bool:
        return bool(_STARTS_WITH_CREATE.match(self.sql))

    def statement(self, deferred: bool = False) -> str:
        """The SQL that creates it. DuckDB checks a `deferred` view only when it is queried."""
        head = f"CREATE VIEW {identifier(self.name)}{' WITH (DEFER_BINDING)' if deferred else ''} AS\n"
        return f"{'' if self.is_macro else head}{self.sql}\n;"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """Quote `value` as a SQL string or list, which a cast then gives its type. User text is never run as SQL."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def values_view(name: str, columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> View:
    """A view of a few given rows, such as settings."""
    listed = ",\n".join(f"({', '.join(map(literal, row))})" for row in rows)
    nothing = f"({', '.join('NULL' for _ in columns)})"
    typed = ", ".join(f"col{i}::{column.type} AS {identifier(column.name)}" for i, column in enumerate(columns))
    return View(name, f"SELECT {typed} FROM (VALUES {listed or nothing}){'' if listed else ' WHERE false'}")


def table_view(lake: Lake, table: Table, clip: str | None = None, name: str | None = None) -> View:
    """A view of the stored table: of one clip, or of whichever clips are there when it is queried."""
    columns = (CLIP, *table.columns)
    files = replace(lake, root=Path(glob.escape(str(lake.root)))).file(table.name, clip or "*")
    if not any(glob.iglob(str(files))):  # noqa: PTH207
        return values_view(name or table.name, columns, [])
    for folder in lake.root.parts:
        if "=" in folder and folder.partition("=")[0].lower() in {column.name for column in columns}:
            raise UserError(f"{lake.root}: DuckDB would take the folder {folder!r} for a column; rename that folder")
    source = f"read_parquet({literal(files.as_posix())}, hive_partitioning = true, hive_types = {{'clip': 'VARCHAR'}}"
    if any(column.is_added for column in columns):
        names = ((literal(column.name), literal(column.type)) for column in table.columns)
        schema = ", ".join(f"{own}: {{name: {own}, type: {kind}, default_value: NULL}}" for own, kind in names)
        # Given a schema, DuckDB expects one row, and then plans joins whose time grows with the square of the rows.
        expected_rows = 10**7 if "frame" in table.schema.names else 1000
        source += f", schema = MAP {{{schema}}}, explicit_cardinality = {expected_rows}"
    source += ")"
    return View(name or table.name, f"SELECT {', '.join(identifier(column.name) for column in columns)} FROM {source}")


def in_order(views: Mapping[str, View], wanted: Iterable[str]) -> list[View]:
    """The `wanted` views and all that they depend on, each after those it uses. Keys are lower-case names."""
    needs: dict[str, list[str]] = {}
    pending = sorted(name for name in wanted if name in views)
    while pending:
        if (name := pending.pop()) not in needs:
            needs[name] = sorted(used for used in views[name].uses if used in views)
            pending.extend(needs[name])
    try:
        return [views[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        files = " and ".join(str(views[name].file) for name in error.args[1][1:])
        raise UserError(f"{files}: each uses the other") from error


def open_views(views: Iterable[View], checked: Path | None = None) -> "DuckDBPyConnection":
    """An in-memory connection with `views`. It holds no lock, so any number can be open while the pipeline writes.

    Binding a view lists the lake's files, so it is deferred. Only the SQL files in `checked` are bound at once.
    """
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for view in views:
        try:
            connection.execute(view.statement(deferred=not (view.file and view.file.parent == checked)))
        except duckdb.Error as error:
            raise UserError(f"{view.file or view.name}: {error}") from error
    return connection
