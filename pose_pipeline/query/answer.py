"""One query, answered from tables that belong together even while the pipeline is writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import duckdb
import pyarrow as pa

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.dependencies import words_in
from pose_pipeline.query.catalogue import catalogue
from pose_pipeline.query.connection import caveats, open_study
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_ASKS_WHAT_EXISTS = {
    "show",
    "information_schema",
    "duckdb_columns",
    "duckdb_views",
    "duckdb_functions",
    "query_table",
    "query",
}


@dataclass(frozen=True)
class Answer:
    rows: pa.RecordBatchReader
    notes: list[str]
    """Likely mistakes in the study, and the clips that are not complete."""


def view_listing(folder: Path) -> pa.RecordBatchReader:
    entries = catalogue(Study(folder).sql)
    listed = [{"name": each.name, "kind": each.kind, "holds": each.purpose.replace("`", "")} for each in entries]
    return pa.Table.from_pylist(listed).to_reader()


@contextmanager
def consistent_query(folder: Path, query: str) -> Iterator[Answer]:
    study = Study(folder)
    used = words_in(query)
    opened = open_study(study, None if used & _ASKS_WHAT_EXISTS else used)
    said = [*notes(study), *caveats(opened.doubtful)]
    with opened.connection as connection:
        try:
            result = connection.sql(query)  # None for a statement that has no rows, such as COPY.
            yield Answer(pa.table({}).to_reader() if result is None else result.to_arrow_reader(65536), said)
        except duckdb.CatalogException as error:
            # DuckDB would guess among the few views that were made for this query.
            problem = str(error).splitlines()[0]
            close = get_close_matches(problem.partition(" name ")[2].partition(" ")[0], [*STAGES, *study.sql], n=1)
            hint = f"Did you mean {close[0]}?" if close else "`pose-pipeline sql` lists the views."
            raise UserError(f"{problem} {hint}" if "does not exist" in problem else str(error)) from error
        except (duckdb.Error, pa.ArrowException) as error:
            damaged = "/snapshots/" in str(error) or "/data.parquet" in str(error)
            remedy = "\nA stored table is damaged; `pose-pipeline run` makes it again." if damaged else ""
            raise UserError(f"{error}{remedy}") from error
    if opened.snapshot.has_changed:
        raise UserError("tables changed during the query, so its result may mix old and new; run it again")
