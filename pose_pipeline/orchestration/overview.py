"""One check on the whole study. Dagster's lists of partitions show a stale one as green; this lists them by path."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import ClipPlan, plan_study
from pose_pipeline.orchestration.names import RECORDING, Names
from pose_pipeline.orchestration.ticks import listed
from pose_pipeline.query.connection import broken_sql_files
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_NAME = "study_is_up_to_date"
_MOST_LISTED = 100
_MOST_NOTES = 20
_COLUMNS = dg.TableSchema([dg.TableColumn(name) for name in (RECORDING, "state", "tables", "reason")])


def overview_check(folder: Path, names: Names) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=names.asset(RECORDING), name=_NAME)
    def check() -> dg.AssetCheckResult:
        """Passes when no table is stale or failed, and the study's files have no mistake, sure or likely."""
        try:
            study = Study(folder)
            said = overview(names, plan_study(STAGES, study), "\n".join(broken_sql_files(study)), notes(study))
        except UserError as error:
            said = overview(names, [], str(error))
        return dg.AssetCheckResult(
            passed=said.passed, severity=said.severity, description=said.description, metadata=said.metadata
        )

    return check


def overview(
    names: Names, plans: Sequence[ClipPlan], mistake: str = "", notes: Sequence[str] = ()
) -> dg.AssetCheckEvaluation:
    behind = sorted((plan for plan in plans if not plan.is_settled), key=lambda plan: plan.state != "failed")
    rows = [
        dg.TableRecord({RECORDING: plan.path, "state": state, "tables": ", ".join(tables), "reason": reason})
        for plan in behind[:_MOST_LISTED]
        for state, tables, reason in plan.findings()
        if state in ("stale", "failed")
    ]
    lines = [f"{len(plans) - len(behind):,} of {len(plans):,} clips are up to date."]
    if archived := [plan for plan in plans if plan.state == "source_missing"]:
        lines.append(listed("Archived", archived))
    is_error = bool(mistake) or any(plan.state == "failed" for plan in behind)
    return dg.AssetCheckEvaluation(
        asset_key=names.asset(RECORDING),
        check_name=_NAME,
        passed=not (mistake or behind or notes),
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        description=mistake or "\n".join([*lines, *(f"Warning: {note}." for note in notes[:_MOST_NOTES])]),
        metadata={"out of date": dg.MetadataValue.table(rows, _COLUMNS)} if rows else {},
    )


def report_overview(instance: dg.DagsterInstance, said: dg.AssetCheckEvaluation) -> None:
    """Report it, unless it is what the check last said."""
    latest = instance.get_latest_asset_check_evaluation_record(said.asset_check_key)
    before = latest and latest.event and latest.event.dagster_event and latest.event.dagster_event.event_specific_data
    if before != said:
        instance.report_runless_asset_event(said)
