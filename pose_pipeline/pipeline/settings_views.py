"""Settings and metadata as SQL sees them: small views with rows for each clip."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass

from pose_pipeline.lake.table import CLIP, Column, Table
from pose_pipeline.lake.views import View, values_view
from pose_pipeline.pipeline.clip import ClipContext


@dataclass(frozen=True)
class SettingsView:
    table: Table
    rows: Callable[[ClipContext], Iterable[Sequence[object]]]
    """One clip's rows, of JSON values. They are part of the fingerprint of each stored table that reads the view."""

    def of(self, clips: Iterable[ClipContext]) -> View:
        rows = ((clip.key, *row) for clip in clips for row in self.rows(clip))
        return values_view(self.table.name, (CLIP, *self.table.columns), rows)


_RECORDING_SETTINGS = SettingsView(
    Table(
        "recording_settings",
        "A row per recording: the columns of `metadata.csv` that have a meaning. NULL where not given.",
        (
            Column("fps", "DOUBLE", "The true frame rate."),
            Column("px_per_mm", "DOUBLE", "The image's scale."),
            Column("count", "INTEGER", "The most subjects there are."),
            Column("start_s", "DOUBLE", "Where the analysis starts."),
            Column("end_s", "DOUBLE", "Where it ends."),
        ),
    ),
    lambda clip: [astuple(clip.metadata)],
)

_EXPECTED_COUNTS = SettingsView(
    Table(
        "expected_counts",
        "A row per recording.",
        (Column("count", "INTEGER", "Its `count` in `metadata.csv`, or else `tracking.count`; NULL if neither."),),
    ),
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
    Table("evaluation_settings", "A row per recording: the thresholds under `evaluation:`.", _EVALUATION_COLUMNS),
    lambda clip: [[getattr(clip.settings.evaluation, column.name) for column in _EVALUATION_COLUMNS]],
)

SETTINGS_VIEWS = {view.table.name: view for view in (_RECORDING_SETTINGS, _EVALUATION_SETTINGS, _EXPECTED_COUNTS)}
