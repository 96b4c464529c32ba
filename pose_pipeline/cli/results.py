"""Printing a query's rows. Text is made a column at a time, since a result may have millions of rows."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pose_pipeline.cli.shared import print_table, say
from pose_pipeline.formats.spreadsheet.cells import as_text

_TABLE_ROWS = 1000


def print_as_table(result: pa.RecordBatchReader) -> None:
    rows: list[tuple[Any, ...]] = []
    count = 0
    for batch in result:
        shown = batch.slice(0, _TABLE_ROWS - len(rows))
        rows += zip(*(map(_plain, column.to_pylist()) for column in shown.columns), strict=True)
        count += len(batch)
    print_table(result.schema.names, rows)
    if count > len(rows):
        say(f"note: these are the first {len(rows):,} of {count:,} rows; --format csv prints them all")


def print_as_csv(result: pa.RecordBatchReader) -> None:
    print(",".join(map(_csv_cell, result.schema.names)))
    nothing = '""' if len(result.schema) == 1 else ""  # Readers skip a blank line.
    for batch in filter(len, result):
        cells = (_texts(column, _csv_cell).fill_null(nothing) for column in batch.columns)
        print("\n".join(pc.binary_join_element_wise(*cells, ",").to_pylist()))


def print_as_json(result: pa.RecordBatchReader) -> None:
    keys = [f"{', ' if place else '{'}{_json_value(name)}: " for place, name in enumerate(result.schema.names)]
    separator = "\n"
    print("[", end="")
    for batch in filter(len, result):
        values = (_texts(_finite(column), _json_value).fill_null("null") for column in batch.columns)
        parts = (part for pair in zip(keys, values, strict=True) for part in pair)
        print(separator + ",\n".join(pc.binary_join_element_wise(*parts, "}", "").to_pylist()), end="")
        separator = ",\n"
    print("\n]")


def _texts(column: pa.Array, written: Callable[[Any], str]) -> pa.Array:
    """Numbers with the fewest digits that give them back, and all else as `written`. NULL stays NULL."""
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if pa.types.is_floating(column.type):
        text = column.cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    if pa.types.is_string(column.type):
        names = column.dictionary_encode()
        return pa.array(map(written, names.dictionary.to_pylist()), pa.string()).take(names.indices)
    return pa.array((None if value is None else written(_plain(value)) for value in column.to_pylist()), pa.string())


def _finite(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column


def _plain(value: Any) -> Any:
    """DuckDB's whole-number sums arrive as decimals."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def _csv_cell(value: Any) -> str:
    text = as_text(value) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if re.search(r'^$|[",\r\n]', text) else text


def _json_value(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
