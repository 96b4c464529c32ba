"""The sensor and the schedule that ask for runs. Both go by the plan, so neither keeps a state of its own."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import islice

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.orchestration.liveness import fail_dead_runs
from pose_pipeline.orchestration.names import PARTITION_TAG, PLAN_TAG, Names
from pose_pipeline.pipeline.freshness.plan import ClipPlan, plan_study, seconds_at_rest
from pose_pipeline.pipeline.freshness.relocation import drop_redundant
from pose_pipeline.pipeline.freshness.signatures import Budget
from pose_pipeline.pipeline.settings.ingestion import IngestionSettings
from pose_pipeline.pipeline.study import Study
from pose_pipeline.pipeline.update import record_crash
from pose_pipeline.pipeline.views.script import write_views_script

_TICK_S = 5
_HASHING_S = 0.5
_QUEUE_LENGTH = 16
"""The sensor only tops the queue up to this, since each run takes the daemon a while to submit."""
_ATTEMPTS = 3
_WAITED = timedelta(minutes=1)
"""A run that was dropped after this long without a free worker was no attempt."""
_WAITING = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING)
_UNSUCCESSFUL = (dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED)


def ingestion_sensor(names: Names, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=names("ingest"), job=job, minimum_interval_seconds=_TICK_S, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def ingest(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Runs new and changed recordings; under a schedule, only those whose process was killed."""
        try:
            study = Study(names.folder, Budget(_HASHING_S))
            killed = {run.tags.get(PARTITION_TAG) for run in fail_dead_runs(study, names, context.instance)}
            scheduled = study.settings.study.ingestion.schedule is not None
            waiting = context.instance.get_runs(
                dg.RunsFilter(job_name=names.job, statuses=_WAITING), limit=_QUEUE_LENGTH
            )
            due = _requests(study, names, context.instance, killed if scheduled else None)
            requests = list(islice(due, None if scheduled else _QUEUE_LENGTH - len(waiting)))
        except UserError as error:
            raise dg.Failure(str(error)) from None
        return requests or dg.SkipReason("\n".join(["Nothing is due.", *study.notes[:20]]))

    return ingest


def ingestion_schedule(names: Names, job: dg.JobDefinition, settings: IngestionSettings) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=names("ingest_on_schedule"),
        job=job,
        cron_schedule=settings.schedule or "",
        execution_timezone=settings.timezone or "UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def ingest_on_schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Runs every new and changed recording."""
        study = Study(names.folder, Budget(_HASHING_S))
        return list(_requests(study, names, context.instance)) or dg.SkipReason("Nothing is due.")

    return ingest_on_schedule


def _requests(
    study: Study, names: Names, instance: dg.DagsterInstance, only: Collection[str | None] | None = None
) -> Iterator[dg.RunRequest]:
    drop_redundant(study)
    names.register_partitions(instance, list(study.paths))
    write_views_script(study)
    if only is not None and not only:
        return iter(())
    # Listed before the plan is made: a run that ends in between then counts as busy, not as still to do.
    busy = instance.get_runs(dg.RunsFilter(statuses=[*_WAITING, dg.DagsterRunStatus.STARTED]))
    taken = {run.tags.get(PARTITION_TAG) for run in busy if _is_ours(run, names)}
    return (
        dg.RunRequest(partition_key=plan.key, tags={PLAN_TAG: plan.fingerprint})
        for plan in plan_study(study)
        if plan.is_due
        and plan.key not in taken
        and (only is None or plan.key in only)
        and seconds_at_rest(study.clip(plan.key)) >= study.settings.study.ingestion.settle_s
        and not _gave_up(study, names, instance, plan)
    )


def _is_ours(run: dg.DagsterRun, names: Names) -> bool:
    return run.job_name == names.job or any(key == names.asset(key.path[-1]) for key in run.asset_selection or ())


def _gave_up(study: Study, names: Names, instance: dg.DagsterInstance, plan: ClipPlan) -> bool:
    """A clip that kills its process cannot record its own failure, and would be tried for ever."""
    latest = instance.get_run_records(dg.RunsFilter(job_name=names.job, tags={PARTITION_TAG: plan.key}), _ATTEMPTS)
    lost = sum(_was_lost(record) and record.dagster_run.tags.get(PLAN_TAG) == plan.fingerprint for record in latest)
    if lost == _ATTEMPTS:
        record_crash(study, plan.key, f"{_ATTEMPTS} runs in a row were killed or refused; see them in the Dagster UI")
    return lost == _ATTEMPTS


def _was_lost(record: dg.RunRecord) -> bool:
    only_waited = not record.start_time and record.update_timestamp - record.create_timestamp > _WAITED
    return record.dagster_run.status in _UNSUCCESSFUL and not only_waited
