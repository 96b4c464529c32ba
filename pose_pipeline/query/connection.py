"""A DuckDB connection with a study's views."""

import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import ClipPlan, plan_study
from pose_pipeline.lake.record import STATUS_COLUMNS, UPDATES
from pose_pipeline.lake.snapshot import Snapshot
from pose_pipeline.lake.table import CLIP, Table
from pose_pipeline.lake.views import View, in_order, open_views, table_view, values_view
from pose_pipeline.query.metadata import metadata_view
from pose_pipeline.query.statistics.functions import MACROS, add_function
from pose_pipeline.study.cache.signatures import Budget
from pose_pipeline.study.sql_files import BUILT_IN
from pose_pipeline.study.study import Study
from pose_pipeline.tables.settings_views import SETTINGS_VIEWS
from pose_pipeline.tables.stages import STAGES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_HASHING_S = 1.0
_CLIPS_NAMED = 5
_STATES = {"failed": "failed, so any tables it has are not current", "source_missing": "is without its source"}


@dataclass(frozen=True)
class Opened:
    connection: "DuckDBPyConnection"
    snapshot: Snapshot
    """The snapshot of the lake that the connection reads. It is released with the connection."""
    doubtful: list[ClipPlan]
    """The clips that are not complete in the snapshot."""


def connect(study: Path | str = ".") -> "DuckDBPyConnection":
    """An in-memory connection with every view of the study as it is now. Connect again to see later results.

    Queries are not disturbed by a run or a backfill, and never disturb one. It warns if a clip has failed or is stale.

    Parameters
    ----------
    study : path
        The study's folder.

    Returns
    -------
    duckdb.DuckDBPyConnection

    Examples
    --------
    >>> import pose_pipeline
    >>> query = "SELECT path, count(*) FROM track_metrics JOIN clips USING (clip) GROUP BY path ORDER BY path"
    >>> pose_pipeline.connect("maze").sql(query).fetchall()
    [('a.mp4', 2), ('day 2/b.mp4', 2)]
    """
    opened = open_study(Study(study))
    if said := caveats([plan for plan in opened.doubtful if not plan.is_settled]):
        warnings.warn("\n".join(said), stacklevel=2)
    return opened.connection


def caveats(doubtful: Sequence[ClipPlan]) -> list[str]:
    """A sentence for each of the first few clips that are not complete."""
    first = sorted(doubtful, key=lambda plan: (plan.state, plan.path))[:_CLIPS_NAMED]
    said = [f"{plan.path} {_STATES.get(plan.state, f'is {plan.state}')}: {plan.reason}" for plan in first]
    more = f"{len(doubtful):,} clips in all are not complete; see the view clip_status"
    return [*said, more] if len(doubtful) > len(first) else said


def open_study(study: Study, wanted: Iterable[str] | None = None, keys: Sequence[str] | None = None) -> Opened:
    """A connection with the `wanted` views of the clips with these `keys`, by default all."""
    keys = list(study.paths) if keys is None else keys
    tables, needed = _tables(study), _needed(study, wanted)
    stored = {view.name: tables[view.name] for view in needed if not view.file and view.name in tables}
    last_updates = {key: study.lake.identity(UPDATES.name, key) for key in keys}
    # Plan before the snapshot is taken, so that `clip_status` shows an update that ends between the two.
    surveyed_s, plans = time.time(), plan_study(STAGES, study, Budget(_HASHING_S), keys=keys)
    names = [table.name for table in stored.values()]
    snapshot = Snapshot(study.lake, names, keys, study.state_folder / "snapshots")
    try:
        doubtful = [
            replace(plan, state="incomplete", reason="it was being updated") if plan.state == "complete" else plan
            for plan in plans
            if plan.state != "complete" or study.lake.identity(UPDATES.name, plan.key) != last_updates[plan.key]
        ]
        made = _generated(study, plans, surveyed_s)
        made |= {name: partial(table_view, snapshot.lake, table, name=name) for name, table in stored.items()}
        connection = open_views((view if view.file else made[view.name]() for view in needed), study.folder / "sql")
        for macro in MACROS.keys() & {view.name for view in needed}:
            add_function(connection, study, macro)
    except BaseException:
        snapshot.release()
        raise
    weakref.finalize(connection, snapshot.release)
    return Opened(connection, snapshot, doubtful)


def study_views(study: Study, wanted: Iterable[str] | None = None) -> list[View]:
    """Return the `wanted` views of the live lake and their dependencies, in the order to create them.

    `clip_survey` is empty, as it would soon be stale. So `clip_status` shows how each clip's last update ended.
    """
    made = _generated(study)
    made |= {name: partial(table_view, study.lake, table, name=name) for name, table in _tables(study).items()}
    # A script stops at its first error, so the study's own files come as late as they can.
    built_in = (view.name for view in _needed(study, wanted) if not view.file or BUILT_IN in view.file.parents)
    ordered = {view.name: view for view in (*_needed(study, list(built_in)), *_needed(study, wanted))}
    return [view if view.file else made[view.name]() for view in ordered.values()]


def broken_sql_files(study: Study) -> list[str]:
    """A message for each of the study's own SQL files that DuckDB refuses."""
    messages = []
    for name, view in study.sql.items():
        try:
            if view.file and BUILT_IN not in view.file.parents:
                open_views(study_views(study, [name]), view.file.parent).close()
        except UserError as error:
            messages.append(str(error).splitlines()[0])
    return list(dict.fromkeys(messages))


def _needed(study: Study, wanted: Iterable[str] | None) -> list[View]:
    """List the `wanted` views and their dependencies. Generated views are left blank, as they are slow to make."""
    views = study.sql | {name: View(name, "") for name in (*_tables(study), *_generated(study))}
    return in_order(views, views if wanted is None else wanted)


def _tables(study: Study) -> dict[str, Table]:
    """Map view names to stored tables. A SQL file named after a table can extend it by reading `stored_<name>`."""
    tables = {}
    for table in (*(stage.table for stage in STAGES.values()), UPDATES):
        wrapper, wrapped = study.sql.get(table.name), f"stored_{table.name}"
        tables[wrapped if wrapper and wrapped in wrapper.uses else table.name] = table
    return tables


def _generated(study: Study, plans: Sequence[ClipPlan] = (), as_of_s: float = 0) -> dict[str, Callable[[], View]]:
    """Map each view of settings, metadata and state to its maker. `clip_survey` lists the unrecorded `plans`."""
    survey = ((plan.key, plan.path, plan.state, plan.reason, as_of_s) for plan in plans if not plan.is_recorded)
    clips = study.all_clips
    return {
        "clip_survey": partial(values_view, "clip_survey", (CLIP, *STATUS_COLUMNS), survey),
        "metadata_rows": partial(metadata_view, study.metadata, study.paths),
        **{name: partial(view.of, clips) for name, view in SETTINGS_VIEWS.items()},
    }
