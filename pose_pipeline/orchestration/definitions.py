"""A study's assets, job, sensors, schedule and resources together."""

from pathlib import Path
from typing import Any

import dagster as dg

from pose_pipeline.orchestration.assets import source_assets, table_assets
from pose_pipeline.orchestration.ingestion import ingestion_schedule, ingestion_sensor, ingestion_settings
from pose_pipeline.orchestration.io_manager import PoseTableIOManager
from pose_pipeline.orchestration.names import Names
from pose_pipeline.orchestration.overview import overview_check
from pose_pipeline.orchestration.resource import PoseStudyResource
from pose_pipeline.orchestration.watch import watch_sensor
from pose_pipeline.study.study import Study


def build_definitions(study: Path | str | PoseStudyResource, name: str | None = None) -> dg.Definitions:
    """The definitions of a study, to merge into a Dagster deployment.

    Parameters
    ----------
    study : path or PoseStudyResource
        The study's folder, or a resource that names it.
    name : str, optional
        Keeps it apart from other studies: its assets are `<name>/poses` and so on, and its partitions are
        `<name>_clips`. It defaults to the folder's name, and `""` leaves everything without a prefix.

    Returns
    -------
    dagster.Definitions
        The tables as assets, with their checks, a job, two sensors, any schedule, a resource and an IO manager.

    Examples
    --------
    >>> import dagster as dg
    >>> from pose_pipeline import build_definitions
    >>> dg.AssetKey(["maze", "poses"]) in build_definitions("maze").resolve_all_asset_keys()
    True
    """
    resource = study if isinstance(study, PoseStudyResource) else PoseStudyResource(folder=str(Study(study).folder))
    opened = Study(resource.folder)
    names, ingestion = Names.of(opened.folder, name), ingestion_settings(opened)
    tables = table_assets(names)
    job: Any = dg.define_asset_job(
        names.job,
        dg.AssetSelection.assets(tables),
        description="Brings one clip's tables up to date.",
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(
        assets=[source_assets(names), tables],
        asset_checks=[overview_check(opened.folder, names)],
        jobs=[job],
        sensors=[watch_sensor(opened.folder, names, job), ingestion_sensor(opened.folder, names, job, ingestion)],
        schedules=[ingestion_schedule(opened.folder, names, job, ingestion)] if ingestion.schedule else [],
        resources={names.resource: resource, names.io_manager: PoseTableIOManager(study=resource)},
    )
