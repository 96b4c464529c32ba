"""Which comparisons between groups a study allows, and their figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import column_name
from pose_pipeline.report import group_charts
from pose_pipeline.report.effects import Effects
from pose_pipeline.report.files import figure_name
from pose_pipeline.study.recordings.metadata import MEANINGFUL
from pose_pipeline.study.settings.analysis import ELSEWHERE

_MAX_LEVELS = 8
_MAX_FACTORS = 3
VIEWS = ("animal_values", "group_tests")
"""All that `compare` reads."""
_NO_LEVEL = "(not given)"
_NOT_GROUPS = ("path", "animal", *MEANINGFUL)
_BY_ANIMAL = """
    SELECT level, zone, metric, list(value ORDER BY animal), len(list_distinct(flatten(list(clips))))
    FROM animal_values
    WHERE factor = ?
    GROUP BY level, zone, metric
    ORDER BY try_cast(level AS DOUBLE), level, zone
"""


class _Metric(NamedTuple):
    title: str
    """A metric whose title names a zone is shown for each zone."""
    quantity: str
    unit: str


def _metrics(length: str) -> dict[str, _Metric]:
    return {
        "time_share": _Metric("Time in {zone}", "share of time", "%"),
        "entries": _Metric("Entries into {zone}", "entries", "count"),
        f"distance_{length}": _Metric("Distance", "distance", length),
        f"mean_speed_{length}_s": _Metric("Mean speed", "speed", f"{length}/s"),
        "immobile_s": _Metric("Immobility", "time immobile", "s"),
        "contact_s": _Metric("Contact", "time in contact", "s"),
        "contacts": _Metric("Bouts of contact", "bouts", "count"),
    }


@dataclass(frozen=True)
class Group:
    level: str
    values: Floats
    """A value for each animal, as in `animal_values`."""
    recordings: int

    @property
    def mean(self) -> float | None:
        return float(np.mean(self.values)) if len(self.values) else None

    @property
    def interval(self) -> float | None:
        return group_charts.interval(self.values)


@dataclass(frozen=True)
class Comparison:
    factor: str
    title: str
    unit: str
    groups: list[Group]
    chart: bytes
    effects: list[dict[str, Any]]
    """Its rows of `group_tests`."""

    @property
    def file_name(self) -> str:
        return figure_name(f"{self.title[0].lower()}{self.title[1:]} by {self.factor}")


@dataclass(frozen=True)
class Compared:
    """The comparisons by one factor."""

    comparisons: list[Comparison]
    why_untested: str | None


def factors(connection: DuckDBPyConnection, asked: Sequence[str], tested: Sequence[str] = ()) -> list[str]:
    """The columns of `metadata.csv` that were `asked` for; else the `tested` ones; else the first that make groups."""
    columns = [name for name in connection.sql("FROM metadata_rows").columns if name not in ("clip", "track")]
    if unknown := [name for name in asked if column_name(name) not in columns]:
        raise UserError(f"metadata.csv has no column {unknown[0]!r}; it has {', '.join(columns)}")
    if named := [name for name in map(column_name, asked or tested) if name in columns]:
        return named
    counted = "SELECT factor, count(DISTINCT level), count(level) FROM track_groups GROUP BY factor"
    grouping = {
        factor
        for factor, levels, tracks in connection.sql(counted).fetchall()
        if 2 <= levels <= min(_MAX_LEVELS, max(tracks - 1, 2)) and factor not in _NOT_GROUPS
    }
    return [name for name in columns if name in grouping][:_MAX_FACTORS]


def compare(connection: DuckDBPyConnection, by: Sequence[str], unit: str) -> dict[str, Compared]:
    """For each factor, a comparison of its levels on each metric. `unit` is `mm` or `px`."""
    if not by:
        return {}
    effects = Effects(connection)
    return {
        factor: Compared(list(_comparisons(connection, factor, unit, effects)), effects.why_untested(factor))
        for factor in by
    }


def _comparisons(connection: DuckDBPyConnection, factor: str, unit: str, effects: Effects) -> Iterator[Comparison]:
    rows = connection.execute(_BY_ANIMAL, [factor]).fetchall()
    found: dict[tuple[str | None, str], dict[str | None, tuple[list[float], int]]] = defaultdict(dict)
    for level, zone, metric, values, recordings in rows:
        found[zone, metric][level] = values, recordings
    levels = list(dict.fromkeys(level for level, *_ in rows))
    zones = sorted({zone for zone, _ in found} - {None, ELSEWHERE}, key=str)
    for zone in (*zones, None):
        for name, metric in _metrics(unit).items():
            if ("{zone}" in metric.title) == (zone is not None) and (by_level := found.get((zone, name))):
                multiplier, ceiling = (100, 100) if metric.unit == "%" else (1, np.inf)
                groups = [
                    Group(level or _NO_LEVEL, np.array(values) * multiplier, recordings)
                    for level in levels
                    for values, recordings in [by_level.get(level, ([], 0))]
                ]
                named = [(group.level, group.values) for group in groups]
                chart = group_charts.comparison(named, f"{metric.quantity} ({metric.unit})", ceiling)
                title = metric.title.format(zone=zone)
                yield Comparison(factor, title, metric.unit, groups, chart, effects.of(factor, zone, name))
