"""What each view is for and what its columns mean, gathered from the tables' definitions and the SQL files' comments.

A SQL file opens with comment lines that describe it. An indented one describes columns: their names, parted by commas,
then two spaces, then their meaning.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from pose_pipeline.lake.record import UPDATES
from pose_pipeline.lake.table import Table
from pose_pipeline.lake.views import View
from pose_pipeline.query.metadata import METADATA_ROWS
from pose_pipeline.tables.settings_views import SETTINGS_VIEWS
from pose_pipeline.tables.stages import STAGES

_COLUMNS = re.compile(r"--\s{2,}(\w+(?:, \w+)*)\s{2,}(.+)")


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    """`stored`, `view`, `settings` or `macro`."""
    description: str
    columns: dict[str, str]
    """The description of each documented column, by name."""

    @property
    def purpose(self) -> str:
        """The description's first sentence."""
        return re.split(r"(?<=\.)\s", self.description, maxsplit=1)[0]


def catalogue(files: Mapping[str, View]) -> list[Entry]:
    """The stored tables in the pipeline's order; then the views of `files`, the settings views and the macros."""
    stored = [_of_table(table, "stored") for table in (*(stage.table for stage in STAGES.values()), UPDATES)]
    settings = [_of_table(table, "settings") for table in (METADATA_ROWS, *SETTINGS_VIEWS.values())]
    described = {name: _of_file(view) for name, view in sorted(files.items())}
    for entry in (*stored, *settings):
        if wrapper := described.pop(entry.name, None):
            entry.columns.update(wrapper.columns)
    views, macros = ([entry for entry in described.values() if entry.kind == kind] for kind in ("view", "macro"))
    return [*stored, *views, *settings, *macros]


def _of_table(table: Table, kind: str) -> Entry:
    return Entry(table.name, kind, table.description, {column.name: column.description for column in table.columns})


def _of_file(view: View) -> Entry:
    prose: list[str] = []
    columns: dict[str, str] = {}
    for line in takewhile(lambda line: line.startswith("--"), view.sql.lstrip().splitlines()):
        if match := _COLUMNS.fullmatch(line.rstrip()):
            columns |= dict.fromkeys(match[1].split(", "), match[2])
        else:
            prose.append(line.lstrip("- ").rstrip())
    return Entry(view.name, "macro" if view.is_macro else "view", " ".join(prose), columns)
