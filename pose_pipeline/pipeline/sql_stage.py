"""A stage whose table is a SQL file's result for one clip, stored so that queries across clips stay quick."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.table import Table
from pose_pipeline.lake.views import View, identifier, in_order, open_views, table_view
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.settings_views import SETTINGS_VIEWS
from pose_pipeline.pipeline.stage import Stage, Work


def sql_stage(table: Table, inputs: tuple[str, ...]) -> Stage:
    """The stage of `sql/<table>.sql`, which may read the stored `inputs`, the settings views and other SQL files."""

    def definition(clip: Clip) -> list[View]:
        return in_order({name: view for name, view in clip.sql.items() if name not in inputs}, [table.name])

    def settings(clip: Clip) -> dict[str, Any]:
        used = set().union(*(view.uses for view in definition(clip)))
        return {name: list(view.rows(clip)) for name, view in SETTINGS_VIEWS.items() if name in used}

    def files(clip: Clip) -> dict[str, list[Path]]:
        return {f"sql/{view.name}.sql": [view.file] for view in definition(clip) if view.file}

    def compute(work: Work) -> Iterator[pa.Table]:
        import duckdb

        from pose_pipeline.pipeline.graph import STAGES

        clip, views = work.clip, definition(work.clip)
        stored = [table_view(work.lake, STAGES[name].table, clip.key) for name in inputs]
        given = [SETTINGS_VIEWS[name].of([clip]) for name in settings(clip)]
        columns = ", ".join(
            f"{identifier(each.name)}::{each.type} AS {identifier(each.name)}" for each in table.columns
        )
        with open_views([*stored, *given, *views]) as connection:
            # One thread, since sums of floats then come out the same every time.
            connection.execute("SET threads = 1")
            try:
                batches = connection.sql(f"SELECT {columns} FROM {identifier(table.name)}").to_arrow_reader()
                yield from map(pa.table, batches)
            except duckdb.Error as error:
                raise UserError(f"{views[-1].file}: {error}") from error

    return Stage(table, 1, compute, inputs=inputs, settings=settings, files=files)
