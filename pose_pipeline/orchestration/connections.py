"""Cheap writes to the run history, for a worker process of our own. It must not import Dagster."""

from functools import lru_cache
from typing import Any

import sqlalchemy


def keep_databases_open() -> None:
    """Call it before Dagster is imported, which takes its own reference to `create_engine`.

    For each event Dagster makes an engine, compiles its statements, opens a database and waits for the disk three
    times: more than all of a short clip's own work. Here a database keeps its engine and connections, and waits only at
    checkpoints. A power cut can then lose the last events of the run history, but cannot damage it.
    """
    create_engine = sqlalchemy.create_engine

    @lru_cache(maxsize=8)  # Each run has a database of its own.
    def kept_engine(url: str, **connect_args: Any) -> sqlalchemy.Engine:
        engine = create_engine(url, poolclass=_LastingPool, connect_args=connect_args)
        sqlalchemy.event.listen(engine, "checkout", _wait_less)
        return engine

    def engine_for(url: str, **options: Any) -> sqlalchemy.Engine:
        if str(url).startswith("sqlite:///") and options.keys() <= {"poolclass", "connect_args"}:
            return kept_engine(url, **options.get("connect_args", {}))
        return create_engine(url, **options)

    sqlalchemy.create_engine = engine_for  # type: ignore[assignment]


class _LastingPool(sqlalchemy.QueuePool):
    """Dagster disposes of an engine after each use. These connections close when the engine is forgotten."""

    def dispose(self) -> None:
        pass

    def recreate(self) -> "_LastingPool":
        return self


def _wait_less(connection: Any, *_: object) -> None:
    if connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):  # Only then is it safe.
        connection.execute("PRAGMA synchronous = NORMAL")
