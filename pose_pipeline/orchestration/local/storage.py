"""Dagster's SQLite storage, with its connections kept open. `dagster.yaml` names these classes.

For each event, the stock classes make an engine, compile its statements, open a database and wait for the disk. That
costs more than all of a short clip's own work. These wait for the disk only at checkpoints, so a power cut can lose the
last events of the history, but cannot damage it. The `watch` sensor then reports them again.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.runs import SqliteRunStorage

_BUSY_TIMEOUT_S = 60


def _engine(url: str) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(url, max_overflow=-1, connect_args={"timeout": _BUSY_TIMEOUT_S})
    sqlalchemy.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return engine


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "RunStorage":
        return cls.from_local(inst_data=inst_data, **config_value)

    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        return _engine(self._conn_string)

    def connect(self) -> AbstractContextManager[sqlalchemy.Connection]:  # type: ignore[override]
        return self._engine.begin()

    def dispose(self) -> None:
        self._engine.dispose()


class EventLogStorage(ConsolidatedSqliteEventLogStorage):
    """One database for all runs, since making one for each costs as much as a short clip."""

    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        return _engine(self._conn_string)

    @cached_property
    def _watcher(self) -> SqlPollingEventWatcher:
        """The stock class watches the database's file, which changes only at a checkpoint while it is held open."""
        return SqlPollingEventWatcher(self)

    def _connect(self) -> AbstractContextManager[sqlalchemy.Connection]:  # type: ignore[override]
        return self._engine.begin()

    def watch(self, run_id: str, cursor: str | None, callback: Callable[..., None]) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Callable[..., None]) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
        self._engine.dispose()
