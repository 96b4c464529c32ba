"""A study's assets, job, sensor and schedule together."""

from pathlib import Path
from typing import Any

import dagster as dg

from pose_pipeline.orchestration.assets import recording_spec, table_assets
from pose_pipeline.orchestration.ingestion import ingestion_schedule, ingestion_sensor
from pose_pipeline.orchestration.names import Names
from pose_pipeline.pipeline.study import Study


def build_definitions(study: Path | str, name: str | None = None) -> dg.Definitions:
    """The definitions of a study, to merge into a deployment.

    `name` keeps it apart from other studies: its assets are `<name>/poses` and so on, and its partitions are
    `<name>_clips`. It defaults to the folder's name; `""` leaves everything without a prefix.
    """
    opened = Study(study)
    names = Names.of(opened.folder, name)
    tables = table_assets(names)
    job: Any = dg.define_asset_job(
        names.job,
        dg.AssetSelection.assets(tables),
        description="Brings one clip's tables up to date.",
        executor_def=dg.in_process_executor,
    )
    ingestion = opened.settings.study.ingestion
    return dg.Definitions(
        assets=[recording_spec(names), tables],
        jobs=[job],
        sensors=[ingestion_sensor(names, job)],
        schedules=[ingestion_schedule(names, job, ingestion)] if ingestion.schedule else [],
    )
