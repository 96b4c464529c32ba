"""`pose-pipeline sql`: DuckDB over the study's tables."""

import csv
import json
import math
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, counted, print_table, say

if TYPE_CHECKING:
    import pyarrow as pa

_TABLE_ROWS = 1000
_CLIPS_NAMED = 5
_STATES = {"failed": "failed, so any tables it has are not current", "source_missing": "is without its source"}


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[str | None, typer.Argument(help="A DuckDB query. Absent: list the views.")] = None,
    format: Annotated[Format, typer.Option(help="How to print the result.")] = Format.table,
    study: StudyOption = HERE,
) -> None:
    """Query the study's tables."""
    from pose_pipeline.pipeline.views.query import consistent_query

    show = {Format.table: _print_table, Format.csv: _print_csv, Format.json: _print_json}[format]
    if not query:
        show(_views(study))
        return say('\nFor the columns of one: pose-pipeline sql "DESCRIBE track_metrics"')
    with consistent_query(study, query) as answer:
        show(answer.rows)
    for note in answer.notes:
        say(f"note: {note}")
    for plan in answer.doubtful[:_CLIPS_NAMED]:
        say(f"note: {plan.path} {_STATES.get(plan.state, f'is {plan.state}')}: {plan.reason}")
    if len(answer.doubtful) > _CLIPS_NAMED:
        say(f"note: {counted(len(answer.doubtful), 'clip')} in all are not complete; see the view clip_status")


def _views(folder: Path) -> "pa.RecordBatchReader":
    import pyarrow as pa

    from pose_pipeline.pipeline.study import Study
    from pose_pipeline.pipeline.views.catalogue import catalogue

    entries = catalogue(Study(folder).sql)
    listed = [{"name": each.name, "kind": each.kind, "holds": each.purpose.replace("`", "")} for each in entries]
    return pa.Table.from_pylist(listed).to_reader()


def _rows(batch: "pa.RecordBatch") -> list[tuple[Any, ...]]:
    import pyarrow as pa

    # By way of text, a 32-bit 0.1 stays 0.1; DuckDB's whole-number sums arrive as decimals.
    def plain(column: pa.Array) -> pa.Array:
        if pa.types.is_float32(column.type):
            return column.cast(pa.string()).cast(pa.float64())
        if pa.types.is_decimal(column.type) and column.type.scale:
            return column.cast(pa.string()).cast(pa.float64())
        return column

    columns = (plain(column).to_pylist() for column in batch.columns)
    whole = [pa.types.is_decimal(field.type) and not field.type.scale for field in batch.schema]
    columns = (
        [each and int(each) for each in values] if cast else values for values, cast in zip(columns, whole, strict=True)
    )
    return list(zip(*columns, strict=True))


def _print_table(result: "pa.RecordBatchReader") -> None:
    rows: list[tuple[Any, ...]] = []
    count = 0
    for batch in result:
        rows += _rows(batch.slice(0, _TABLE_ROWS - len(rows)))
        count += len(batch)
    print_table(result.schema.names, rows)
    if count > len(rows):
        say(f"note: these are the first {len(rows):,} of {count:,} rows; --format csv prints them all")


def _print_csv(result: "pa.RecordBatchReader") -> None:
    from pose_pipeline.formats.spreadsheet.cells import as_text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(as_text, result.schema.names))
    for batch in result:
        writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in _rows(batch))


def _print_json(result: "pa.RecordBatchReader") -> None:
    names, separator = result.schema.names, "\n"
    print("[", end="")
    for batch in result:
        for row in _rows(batch):
            finite = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row)
            print(
                separator + json.dumps(dict(zip(names, finite, strict=True)), default=str, ensure_ascii=False), end=""
            )
            separator = ",\n"
    print("\n]")
