"""A DuckDB connection with a study's views."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pose_pipeline.lake.table import CLIP
from pose_pipeline.lake.views import View, in_order, open_views, table_view, values_view
from pose_pipeline.pipeline.graph import STAGES
from pose_pipeline.pipeline.memo import Budget
from pose_pipeline.pipeline.plan import plan_study
from pose_pipeline.pipeline.record import STATUS_COLUMNS, UPDATES
from pose_pipeline.pipeline.settings_views import SETTINGS_VIEWS
from pose_pipeline.pipeline.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_HASHING_S = 1.0


def connect(study: Path | str = ".") -> "DuckDBPyConnection":
    """An in-memory connection with every view of the study.

    Tables are read as they are at each query. Settings and metadata are as they were on connecting.
    """
    return open_views(study_views(Study(study)))


def study_views(study: Study, wanted: Iterable[str] | None = None) -> list[View]:
    """The `wanted` views, by default all, with those they stand on, in the order to create them."""
    generated = _generated(study)
    files = {name: view for name, view in study.sql.items() if name not in generated}
    ordered = in_order(files | {name: View(name, "") for name in generated}, wanted or [*generated, *files])
    return [view if view.file else generated[view.name]() for view in ordered]


def _generated(study: Study) -> dict[str, Callable[[], View]]:
    """The views that no SQL file defines. Each takes a while for a large study, so is made only if it is used."""
    views: dict[str, Callable[[], View]] = {"clip_survey": partial(_survey, study)}
    for table in (*(stage.table for stage in STAGES.values()), UPDATES):
        # A SQL file of the table's name that reads `stored_<name>` adds columns to it.
        wrapper = study.sql.get(table.name)
        name = f"stored_{table.name}" if wrapper and f"stored_{table.name}" in wrapper.uses else table.name
        views[name] = partial(table_view, study.lake, table, name=name)
    for name, view in SETTINGS_VIEWS.items():
        views[name] = partial(view.of, study.contexts)
    return views


def _survey(study: Study) -> View:
    """The clips whose state is no longer what their last update left."""
    now = time.time()
    rows = [
        (plan.key, plan.path, plan.state, plan.reason, now)
        for plan in plan_study(study, Budget(_HASHING_S))
        if not (record := study.record(plan.key)) or (record.state, record.reason) != (plan.state, plan.reason)
    ]
    return values_view("clip_survey", (CLIP, *STATUS_COLUMNS), rows)
