"""Settings and metadata as SQL sees them: small views with rows for each clip."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pose_pipeline.lake.table import CLIP, Column, Table
from pose_pipeline.lake.views import View, values_view
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.settings.analysis import quantity


@dataclass(frozen=True)
class SettingsView(Table):
    rows_of: Callable[[Clip], Iterable[Sequence[object]]]
    """One clip's rows, of JSON values. They are part of the fingerprint of each stored table that reads the view."""

    def of(self, clips: Iterable[Clip]) -> View:
        # Most clips have the same rows, and DuckDB is slow to read thousands, so each is listed once with its clips.
        keys: dict[tuple[object, ...], list[str]] = defaultdict(list)
        for clip in clips:
            for row in self.rows_of(clip):
                keys[tuple(tuple(cell) if isinstance(cell, list) else cell for cell in row)].append(clip.key)
        rows = ((" ".join(sharing), *row) for row, sharing in keys.items())
        listed = values_view(self.name, (CLIP, *self.columns), rows).sql
        return View(self.name, f"SELECT * REPLACE (unnest(string_split(clip, ' ')) AS clip) FROM ({listed})")


_RECORDING_SETTINGS = SettingsView(
    "recording_settings",
    "A row per recording: the columns of `metadata.csv` that have a meaning. NULL where not given.",
    (
        Column("fps", "DOUBLE", "The true frame rate."),
        Column("px_per_mm", "DOUBLE", "The image's scale."),
        Column("count", "INTEGER", "The most subjects there are."),
        Column("start_s", "DOUBLE", "Where the analysis starts."),
        Column("end_s", "DOUBLE", "Where it ends."),
    ),
    lambda clip: [tuple(vars(clip.metadata).values())],
)

_EXPECTED_COUNTS = SettingsView(
    "expected_counts",
    "A row per recording.",
    (Column("count", "INTEGER", "Its `count` in `metadata.csv`, or else `tracking.count`; NULL if neither."),),
    lambda clip: [(clip.metadata.count or clip.settings.tracking.count,)],
)

_EVALUATION_COLUMNS = (
    Column("pck_alphas", "DOUBLE[]", "The radii of `pck`."),
    Column("thresholds_px", "DOUBLE[]", "The radii of `localisation_accuracy`."),
    Column("wrong_px", "DOUBLE", "A point further than this from its label is wrong."),
    Column("inter_ocular_failure", "DOUBLE", "A face with a larger error is a failure."),
    Column("ellipse_failure", "DOUBLE", "An ellipse with a larger error is a failure."),
)
_EVALUATION_SETTINGS = SettingsView(
    "evaluation_settings",
    "A row per recording: the thresholds under `evaluation:`.",
    _EVALUATION_COLUMNS,
    lambda clip: [[getattr(clip.settings.evaluation, column.name) for column in _EVALUATION_COLUMNS]],
)


def px_per_mm(clip: Clip) -> float | None:
    return clip.metadata.px_per_mm or clip.settings.px_per_mm


def _zone_rows(clip: Clip) -> Iterator[Sequence[object]]:
    for name, zone in clip.settings.zones.items():
        corners = [x for x, _ in zone.corners], [y for _, y in zone.corners]
        yield name, zone.kind, *zone.bounds, *corners, clip.settings.analysis.is_shelter(name)


_ZONES = SettingsView(
    "zones",
    "A row per recording and zone of `pose.yaml`. `in_zone` tests a point against one.",
    (
        Column("zone", "VARCHAR", "The zone's name."),
        Column("shape", "VARCHAR", "`rectangle`, `circle` or `polygon`."),
        *(Column(f"{side}_px", "DOUBLE", "The box around it.") for side in ("left", "top", "right", "bottom")),
        *(Column(f"corners_{axis}", "DOUBLE[]", "Its corners; none for a circle.") for axis in "xy"),
        Column("shelter", "BOOLEAN", "Whether it is one of `analysis.shelters`."),
    ),
    _zone_rows,
)

_SCALES = SettingsView(
    "scales",
    "A row per recording: what turns its pixels into millimetres.",
    (Column("px_per_mm", "DOUBLE", "From `metadata.csv`, or else from `pose.yaml`; NULL if from neither."),),
    lambda clip: [(px_per_mm(clip),)],
)


def _analysis_view(name: str, row: Callable[[Clip], Sequence[object]], **meanings: str) -> SettingsView:
    """Define one kind of metric's settings view. Separate views keep a change from making other metrics stale."""
    columns = tuple(
        Column(key, "VARCHAR" if key.endswith("unit") else "DOUBLE", text) for key, text in meanings.items()
    )
    description = f"A row per recording: the {name.replace('_', ' ')} under `analysis:`."
    return SettingsView(name, description, columns, lambda clip: [row(clip)])


_ANALYSIS = (
    _analysis_view(
        "immobility_settings",
        lambda clip: (*quantity((given := clip.settings.analysis).immobile_speed, "/s"), given.immobile_s),
        immobile_speed="Slower than this is still.",
        immobile_unit="Its unit, a second: `px`, `mm` or `bodies`.",
        immobile_s="The shortest bout.",
    ),
    _analysis_view(
        "pair_settings",
        lambda clip: (*quantity((given := clip.settings.analysis).contact_distance), given.contact_s, given.facing_deg),
        contact_distance="Keypoints this near touch.",
        contact_unit="Its unit: `px`, `mm` or `bodies`.",
        contact_s="The shortest bout.",
        facing_deg="The largest bearing that counts as facing.",
    ),
    _analysis_view("dwell_settings", lambda clip: [clip.settings.analysis.dwell_s], dwell_s="The shortest stay."),
    _analysis_view("hiding_settings", lambda clip: [clip.settings.analysis.hiding_s], hiding_s="The shortest absence."),
    _analysis_view(
        "bin_settings",
        lambda clip: (clip.settings.analysis.bin_s, clip.metadata.start_s or 0),
        bin_s="The length of a bin.",
        origin_s="Where the first starts: the recording's `start_s`, or 0.",
    ),
)

SETTINGS_VIEWS = {
    view.name: view
    for view in (_RECORDING_SETTINGS, _EVALUATION_SETTINGS, _EXPECTED_COUNTS, _ZONES, _SCALES, *_ANALYSIS)
}
