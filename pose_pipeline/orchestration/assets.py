"""Every table as a Dagster asset, partitioned by clip.

One step makes them all. It then holds the clip's lock throughout, makes any stale table that a selection skipped,
and costs a fraction of the events that a step for each would.
"""

import base64
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.core.threads import cores, libraries_limited_to
from pose_pipeline.lake.table import CLIP, Table
from pose_pipeline.orchestration.code_identity import CODE_TAG, refuse_other_code
from pose_pipeline.orchestration.liveness import alive
from pose_pipeline.orchestration.names import THREADS_TAG, Names
from pose_pipeline.pipeline.freshness.code import CODE
from pose_pipeline.pipeline.graph import STAGES, with_upstream
from pose_pipeline.pipeline.previews import Previews
from pose_pipeline.pipeline.stage import Stage
from pose_pipeline.pipeline.stages.checks import CHECKS
from pose_pipeline.pipeline.study import Study
from pose_pipeline.pipeline.update import Outcome, describe, update_clip

PROGRESS: ContextVar[Progress] = ContextVar("progress", default=silent)
"""Who hears of a step's progress, for a run that is executed in its caller's process."""
OPEN_STUDY: ContextVar[Callable[[Path], Study]] = ContextVar("open_study", default=Study)
"""How a step opens the study, which such a caller may have open already."""

Event = dg.MaterializeResult[Any] | dg.AssetMaterialization | dg.AssetCheckResult


def recording_spec(names: Names) -> dg.AssetSpec:
    description = "The videos and pose files under `recordings/`."
    return dg.AssetSpec(names.asset("recording"), description=description, group_name=names("tables"))


def table_assets(names: Names) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            names.asset(name),
            deps=[names.asset(table) for table in _nearest_upstream(stage) or ["recording"]],
            description=stage.table.description,
            code_version=str(stage.version),
            group_name=names("tables"),
            kinds={"parquet"},
            metadata={"dagster/column_schema": _schema(stage.table)},
            partitions_def=names.partitions,
            skippable=True,
        )
        for name, stage in STAGES.items()
    ]
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):  # Checks by partition are in preview.
        check_specs = [
            dg.AssetCheckSpec(name, asset=names.asset("poses"), description=text, partitions_def=names.partitions)
            for name, text in CHECKS.items()
        ]

        @dg.multi_asset(
            name=names("tables"), specs=specs, check_specs=check_specs, can_subset=True, op_tags={CODE_TAG: CODE}
        )
        def tables(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]  # Dagster would take it for an output's type
            refuse_other_code(context)
            try:
                study = OPEN_STUDY.get()(names.folder)
                with alive(study, context.run.run_id):
                    yield from _update(context, names, study)
            except UserError as error:
                raise dg.Failure(str(error), allow_retries=False) from None

    return tables


def _nearest_upstream(stage: Stage) -> list[str]:
    """Its upstream tables, less those that it reaches through another, which would only tangle the drawn graph."""
    farther = {table for each in with_upstream(stage.upstream) for table in each.upstream}
    return [table for table in stage.upstream if table not in farther]


def _update(context: dg.AssetExecutionContext, names: Names, study: Study) -> Iterator[Event]:
    key = context.partition_key
    clip = study.clip(key)
    previews = Previews(study.lake, clip)
    if clip.is_gone:
        context.log.warning(f"{clip.path} is gone, so only its metrics can be made again; its other tables are kept.")
    selected = {asset.path[-1] for asset in context.selected_asset_keys}
    checks = {check.name for check in context.selected_asset_check_keys}
    threads, errors = _threads(context), []
    with libraries_limited_to(1):  # Stages share out their own work, in larger pieces than a library could.
        for outcome in update_clip(study, key, selected | ({"checks"} if checks else set()), threads, PROGRESS.get()):
            asset = names.asset(outcome.table)
            if outcome.error:
                errors.append(outcome.error)
                continue
            if outcome.table in selected:
                metadata, version = _metadata(study, key, outcome, previews), dg.DataVersion(outcome.fingerprint)
                yield dg.MaterializeResult(asset_key=asset, metadata=metadata, data_version=version)
            elif outcome.seconds is not None:
                yield dg.AssetMaterialization(asset, partition=key, metadata=_metadata(study, key, outcome, previews))
            if outcome.table == "checks":
                yield from _check_results(names, study, key, checks)
    if errors:
        cause = None if isinstance(errors[0], UserError) else errors[0]
        raise dg.Failure("\n".join(describe(error, clip) for error in errors), allow_retries=False) from cause


def _threads(context: dg.AssetExecutionContext) -> int:
    if THREADS_TAG in context.run.tags:
        return int(context.run.tags[THREADS_TAG])
    busy = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    return max(1, cores() // max(1, len(context.instance.get_runs(dg.RunsFilter(statuses=busy), limit=cores()))))


def _metadata(study: Study, key: str, outcome: Outcome, previews: Previews) -> dict[str, Any]:
    table, stored = STAGES[outcome.table].table, study.lake.open(outcome.table, key)
    picture = base64.b64encode(previews.jpeg(table, stored)).decode()
    return {
        "dagster/column_schema": _schema(table),
        "dagster/partition_row_count": stored.row_count,
        "recording": study.clip(key).path,
        "work": "none: it was fresh" if outcome.seconds is None else "computed",
        "seconds": round(outcome.seconds or 0.0, 3),
        "picture": dg.MetadataValue.md(f"![{table.name}](data:image/jpeg;base64,{picture})"),
        "file": dg.MetadataValue.path(study.lake.file(table.name, key)),
    }


def _schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(each.name, each.type, each.description) for each in (CLIP, *table.columns)])


def _check_results(names: Names, study: Study, key: str, wanted: set[str]) -> Iterator[dg.AssetCheckResult]:
    for row in study.lake.open("checks", key).read().to_pylist():
        if row["name"] in wanted:
            yield dg.AssetCheckResult(
                asset_key=names.asset("poses"),
                check_name=row["name"],
                passed=bool(row["passed"]),
                severity=dg.AssetCheckSeverity.WARN,
                description=row["meaning"],
                metadata={"value": row["value"]},
            )
