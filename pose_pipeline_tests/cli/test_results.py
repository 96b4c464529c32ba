import csv
import io
import json
from contextlib import redirect_stdout

import duckdb
import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.cli.results import print_as_csv, print_as_json, print_as_table
from pose_pipeline.formats.spreadsheet.cells import from_text

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
rows = st.lists(st.tuples(st.none() | texts, st.none() | st.floats(), st.integers(-(2**63), 2**63 - 1)))


def printed(show, table):
    with redirect_stdout(io.StringIO(newline="")) as out:
        show(table.to_reader(2))
    return out.getvalue()


@given(rows, texts)
def test_every_value_is_read_back(rows, name):
    schema = pa.schema([(f"={name}", pa.string()), ("x", pa.float64()), ("n", pa.int64())])
    table = pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)
    header, *cells = csv.reader(io.StringIO(printed(print_as_csv, table), newline=""))
    assert header == [f"'={name}", "x", "n"]
    read = [(from_text(text), float(x) if x else None, int(n)) for text, x, n in cells]
    np.testing.assert_equal(read, [(text or "", x, n) for text, x, n in rows])
    finite = [(text, x if x is not None and np.isfinite(x) else None, n) for text, x, n in rows]
    assert [tuple(row.values()) for row in json.loads(printed(print_as_json, table))] == finite


def test_duckdbs_other_types():
    table = duckdb.sql(
        "SELECT 0.1::FLOAT a, -3::DOUBLE b, sum(2) c, -1.50 d, true e, DATE '2024-01-02' f, [1, 2] g, NULL h"
    ).to_arrow_table()
    assert printed(print_as_csv, table).splitlines()[1] == '0.1,-3.0,2,-1.5,True,2024-01-02,"[1, 2]",'
    (row,) = json.loads(printed(print_as_json, table))
    assert list(row.values()) == [0.1, -3, 2, -1.5, True, "2024-01-02", [1, 2], None]
    assert printed(print_as_table, table).splitlines()[2].split()[:4] == ["0.100", "-3.000", "2", "-1.500"]
    assert printed(print_as_csv, table.select(["h"])) == 'h\n""\n'
