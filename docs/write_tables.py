"""Writes docs/tables.md from the tables' definitions and the SQL files' comments:

python -m docs.write_tables
"""

from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from pose_pipeline import connect
from pose_pipeline.lake import table
from pose_pipeline.query.catalogue import catalogue
from pose_pipeline.study.sql_files import sql_views

PAGE = Path(__file__).with_name("tables.md")
USUAL = {
    column.name: column.description
    for column in (table.FRAME, table.TIME, table.TRACK, table.KEYPOINT, table.X, table.Y)
} | {"path": "The recording's path from `recordings/`.", "zone": "The zone's name in `pose.yaml`, or `elsewhere`."}
HEAD = """\
# Tables and views

Every view that `pose-pipeline sql`, `connect` and `lake/views.sql` offer. [SQL](sql.md) shows how to use them.

- Units are in the names: `_px`, `_mm`, `_s`, `_deg`, `_px_s` for pixels a second, `_px_s2` for an acceleration. A share
  runs from 0 to 1. A `_mm` column is NULL where the recording has no `px_per_mm`.
- Positions are pixels of the upright image, with y downwards. What is missing has no row, or is NULL.
- Every view has `clip`, the recording's key. It and these columns mean the same wherever a view does not say more:

| column | meaning |
|---|---|
{usual}

This page is written by `python -m docs.write_tables`, from the tables' definitions and the comments
that open the files in `sql/`.
"""
SECTIONS = {
    "stored": "## Stored tables\n\n`run` computes these, as `lake/<table>/clip=<key>/data.parquet`.",
    "view": "## Views\n\nThese are computed when queried. Each is a file `<view>.sql` in [`sql/`](../sql).",
    "settings": "## Settings as views\n\nThese show `pose.yaml` and `metadata.csv` as they are now.",
    "macro": "## Macros\n",
}


def tables_page():
    """It fails if a column has no description, or a description no column."""
    lines = [HEAD.format(usual="\n".join(f"| `{name}` | {meaning} |" for name, meaning in USUAL.items()))]
    with TemporaryDirectory() as folder:
        (Path(folder) / "recordings").mkdir()
        with connect(folder) as connection:
            for kind, entries in groupby(catalogue(sql_views(Path(folder))), lambda entry: entry.kind):
                lines.append(SECTIONS[kind])
                for entry in entries:
                    lines += [_macro(entry)] if kind == "macro" else _view(entry, connection)
                lines.append("")
    return "\n".join(lines)


def _macro(entry):
    call, _, meaning = entry.description.partition(": ")
    return f"- `{call}`: {meaning}"


def _view(entry, connection):
    yield from ("", f"### `{entry.name}`", "", entry.description, "")
    columns = [row[:2] for row in connection.sql(f"DESCRIBE {entry.name}").fetchall()]
    assert set(entry.columns) <= {name for name, _ in columns}, f"{entry.name} describes a column that it lacks"
    known = USUAL | {"clip": ""}
    assert not (bare := [name for name, _ in columns if not entry.columns.get(name) and name not in known]), (
        f"{entry.name} does not describe {bare}"
    )
    usual = [name for name, _ in columns if name in known and entry.columns.get(name, known[name]) == known[name]]
    own = [(name, kind) for name, kind in columns if name not in usual]
    yield f"It has {', '.join(f'`{name}`' for name in usual)}{', and:' if own else '.'}"
    if own:
        yield from ("", "| column | type | meaning |", "|---|---|---|")
    for (meaning, kind), alike in groupby(own, lambda column: (entry.columns[column[0]], column[1])):
        yield f"| {', '.join(f'`{name}`' for name, _ in alike)} | {kind} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(tables_page(), encoding="utf-8")
