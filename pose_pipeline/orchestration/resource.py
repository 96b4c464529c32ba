"""A study as a Dagster resource."""

import time

import dagster as dg
from duckdb import DuckDBPyConnection
from pydantic import Field

from pose_pipeline.query.connection import connect
from pose_pipeline.study.study import Study

_LISTING_SHARE = 0.02
"""The most of a worker's time that goes on listing the recordings."""
_listed: dict[str, tuple[Study, float, float]] = {}
"""By folder: the study as this process last opened it, when that was, and until when it may be used."""


class PoseStudyResource(dg.ConfigurableResource):
    """A pose-pipeline study: a folder of recordings, settings and Parquet tables.

    Examples
    --------
    >>> import dagster as dg
    >>> from pose_pipeline import PoseStudyResource
    >>> @dg.asset
    ... def track_count(pose_study: PoseStudyResource) -> int:
    ...     return pose_study.connect().sql("SELECT count(*) FROM track_metrics").fetchall()[0][0]
    >>> dg.materialize([track_count], resources={"pose_study": PoseStudyResource(folder="maze")}).success
    True
    """

    folder: str = Field(description="The study's folder, which holds `recordings/`, `pose.yaml` and `lake/`.")

    def connect(self) -> DuckDBPyConnection:
        """A DuckDB connection with every view of the study, as it is now."""
        return connect(self.folder)

    def open_for_run(self, requested_s: float) -> Study:
        """The study as it was at some moment after `requested_s`.

        A worker shares one listing among its runs, or its time would grow with the square of the number of clips.
        """
        study, opened_s, until_s = _listed.get(self.folder, (None, 0.0, 0.0))
        if study is None or opened_s < requested_s or time.time() > until_s:
            opened_s, study = time.time(), Study(self.folder)
            len(study.paths)  # It lists them on first use.
            _listed[self.folder] = study, opened_s, opened_s + (time.time() - opened_s) / _LISTING_SHARE
        return study

    def progress(self, activity: str, done: int, total: int) -> None:
        """Hears how far a run has come. Dagster has no progress bar, so only a subclass does anything with it."""
