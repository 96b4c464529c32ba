"""A stage whose table is a SQL file's result for one clip, stored so that queries across clips stay quick."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import Table
from pose_pipeline.lake.views import View, identifier, in_order, literal, open_views, table_view
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.settings_views import SETTINGS_VIEWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MEMORY_LIMITS = ("160MB", "640MB")


def sql_stage(table: Table, reads: tuple[Table, ...], only_with: str | None = None, once: str | None = None) -> Stage:
    """The stage of the SQL file named after `table`. It may use `reads`, the settings views and other SQL files.

    A clip without rows in the settings view `only_with` gets an empty table at no cost. The view `once`, which
    is short and is read several times, is computed only once.
    """
    inputs = tuple(each.name for each in reads)
    latest: tuple[Mapping[str, View], list[View], list[str]] = ({}, [], [])

    def definition(clip: Clip) -> tuple[list[View], list[str]]:
        """The SQL files and the settings views that it reads. All the clips of a study share one answer."""
        nonlocal latest
        if (known := latest)[0] is not clip.sql:
            views = in_order({name: view for name, view in clip.sql.items() if name not in inputs}, [table.name])
            used = set().union(*(view.uses for view in views))
            known = latest = clip.sql, views, [name for name in SETTINGS_VIEWS if name in used]
        return known[1:]

    def settings(clip: Clip) -> dict[str, Any]:
        return {name: list(SETTINGS_VIEWS[name].rows_of(clip)) for name in definition(clip)[1]}

    def files(clip: Clip) -> dict[str, list[Path]]:
        return {f"sql/{view.name}.sql": [view.file] for view in definition(clip)[0] if view.file}

    def compute(work: Work) -> Iterator[pa.Table]:
        clip, (views, given) = work.clip, definition(work.clip)
        if only_with and not any(SETTINGS_VIEWS[only_with].rows_of(clip)):
            return
        import duckdb

        sources = [table_view(work.lake, each, clip.key) for each in reads]
        sources += [SETTINGS_VIEWS[name].of([clip]) for name in given]
        columns = ", ".join(
            f"{identifier(each.name)}::{each.type} AS {identifier(each.name)}" for each in table.columns
        )
        with TemporaryDirectory() as spill, open_views([*sources, *views]) as connection:
            # One thread, since sums of floats then come out the same every time.
            connection.execute(
                f"SET threads = 1; SET enable_progress_bar = false; SET temp_directory = {literal(spill)}"
            )
            try:
                if once and once in (view.name for view in views):
                    connection.register("_once", _within_memory(connection, f"FROM {identifier(once)}"))
                    connection.execute(f"CREATE OR REPLACE VIEW {identifier(once)} AS FROM _once")
                yield _within_memory(connection, f"SELECT {columns} FROM {identifier(table.name)}")
            except duckdb.Error as error:
                raise UserError(f"{views[-1].file}: {error}") from error

    return Stage(table, 1, compute, inputs=inputs, settings=settings, files=files, needs_recording=False)


def _within_memory(connection: "DuckDBPyConnection", query: str) -> pa.Table:
    """Run `query` under a memory limit. DuckDB then spills to disk, so a long clip needs little more memory.

    A query that runs out of memory is tried again with a higher limit.
    """
    import duckdb

    for limit in _MEMORY_LIMITS:
        connection.execute(f"SET memory_limit = '{limit}'")
        with suppress(duckdb.OutOfMemoryException):
            return connection.sql(query).to_arrow_table()
    connection.execute("RESET memory_limit")
    return connection.sql(query).to_arrow_table()
