"""Which comparisons between groups a study allows, and their figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import column_name
from pose_pipeline.report import group_charts
from pose_pipeline.report.files import figure_name
from pose_pipeline.study.recordings.metadata import MEANINGFUL
from pose_pipeline.study.settings.analysis import ELSEWHERE

_MAX_LEVELS = 8
_MAX_FACTORS = 3
_NO_LEVEL = "(not given)"
_METRICS = {
    "time_share": ("Time in {zone}", "share of time (%)", 100),
    "entries": ("Entries into {zone}", "entries (count)", 1),
    "distance_{unit}": ("Distance", "distance ({unit})", 1),
    "mean_speed_{unit}_s": ("Mean speed", "speed ({unit}/s)", 1),
    "immobile_s": ("Immobility", "time immobile (s)", 1),
}
"""Each metric's title, axis label and multiplier. Those whose title names a zone are shown for each zone."""


@dataclass(frozen=True)
class Group:
    level: str
    values: Floats
    """A value for each track."""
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
    label: str
    """What is measured, with its unit."""
    groups: list[Group]
    chart: bytes

    @property
    def file_name(self) -> str:
        return figure_name(f"{self.title[0].lower()}{self.title[1:]} by {self.factor}")


def factors(connection: DuckDBPyConnection, asked: Sequence[str]) -> list[str]:
    """The columns of `metadata.csv` that were asked for; or else the first few that sort tracks into a few groups."""
    columns = [name for name in connection.sql("FROM metadata_rows").columns if name not in ("clip", "track")]
    if unknown := [name for name in asked if column_name(name) not in columns]:
        raise UserError(f"metadata.csv has no column {unknown[0]!r}; it has {', '.join(columns)}")
    counted = "SELECT factor, count(DISTINCT level), count(level) FROM track_groups GROUP BY factor"
    grouping = {
        factor
        for factor, levels, tracks in connection.sql(counted).fetchall()
        if 2 <= levels <= min(_MAX_LEVELS, max(tracks - 1, 2)) and factor not in ("path", *MEANINGFUL)
    }
    return list(map(column_name, asked)) or [name for name in columns if name in grouping][:_MAX_FACTORS]


def comparisons(connection: DuckDBPyConnection, factor: str, clips: Sequence[str], unit: str) -> Iterator[Comparison]:
    """A comparison of the levels of `factor` for each metric. `unit` is `mm` or `px`."""
    rows = connection.execute(
        """SELECT level, zone, metric, list(value ORDER BY clip, track), count(DISTINCT clip)
        FROM with_groups(metric_values) SEMI JOIN (SELECT unnest(?) AS clip) USING (clip)
        WHERE factor = ? GROUP BY level, zone, metric ORDER BY try_cast(level AS DOUBLE), level, zone""",
        [list(clips), factor],
    ).fetchall()
    found: dict[tuple[str | None, str], dict[str | None, tuple[list[float], int]]] = defaultdict(dict)
    for level, zone, metric, values, recordings in rows:
        found[zone, metric][level] = values, recordings
    levels = list(dict.fromkeys(level for level, *_ in rows))
    zones = sorted({zone for zone, _ in found} - {None, ELSEWHERE}, key=str)
    for zone in (*zones, None):
        for metric, (title, label, multiplier) in _METRICS.items():
            if ("{zone}" in title) == (zone is not None) and (by_level := found.get((zone, metric.format(unit=unit)))):
                groups = [
                    Group(level or _NO_LEVEL, np.array(values) * multiplier, recordings)
                    for level in levels
                    for values, recordings in [by_level.get(level, ([], 0))]
                ]
                named, label = [(group.level, group.values) for group in groups], label.format(unit=unit)
                chart = group_charts.comparison(named, label, 100 if metric == "time_share" else np.inf)
                yield Comparison(factor, title.format(zone=zone), label, groups, chart)
