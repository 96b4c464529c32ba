"""The sensor and the schedule that ask for runs. Both go by the plan, so a clip is never run twice or forgotten."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import ClipPlan, plan_study, seconds_at_rest
from pose_pipeline.orchestration.names import Names
from pose_pipeline.orchestration.runs import RecentRuns, ingestion_request, register_partitions
from pose_pipeline.orchestration.ticks import TICK_S, listed, study_for_tick
from pose_pipeline.study.settings.ingestion import IngestionSettings
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_RESTING = "Waiting until a file that was just written has rested"


def ingestion_settings(study: Study) -> IngestionSettings:
    """While `pose.yaml` has a mistake, these are the last good ones. The definitions then load, and can show it."""
    memo = study.memos.of("ingestion")
    with suppress(UserError):
        memo.put("settings", [], study.settings.study.ingestion.model_dump(exclude_none=True))
        memo.save()
    return IngestionSettings.model_validate(memo.get("settings", []) or {})


def ingestion_sensor(
    folder: Path, names: Names, job: dg.JobDefinition, loaded: IngestionSettings
) -> dg.SensorDefinition:
    @dg.sensor(
        name=names("ingest"),
        job=job,
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def ingest(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Runs new and changed recordings. Under a schedule, it only finishes work that was cut short."""
        with study_for_tick(folder) as study:
            runs, was_missed = RecentRuns(names, context.instance), _missed_tick(study).exists()
            schedule = None if was_missed else _schedule_in_words(study.settings.study.ingestion, loaded)
            requests, held = _triage(study, names, context.instance, runs, schedule, runs.room)
            if was_missed and len(requests) < runs.room and _RESTING not in held:
                _missed_tick(study).unlink()
        return requests or _skip(held)

    return ingest


def ingestion_schedule(
    folder: Path, names: Names, job: dg.JobDefinition, settings: IngestionSettings
) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=names("ingest_on_schedule"),
        job=job,
        cron_schedule=settings.schedule or "",
        execution_timezone=settings.timezone or "UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def ingest_on_schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Runs every new and changed recording."""
        with study_for_tick(folder) as study:
            try:
                requests, held = _triage(study, names, context.instance, RecentRuns(names, context.instance))
            except UserError:
                study.state_folder.mkdir(exist_ok=True)
                _missed_tick(study).touch()
                raise
        # A schedule's run keys last for one tick, within which they tell its runs apart.
        return [each.with_replaced_attrs(run_key=each.partition_key) for each in requests] or _skip(held)

    return ingest_on_schedule


def _missed_tick(study: Study) -> Path:
    """A mark left by a schedule's tick that failed. The sensor does that tick's work once the cause is mended."""
    return study.state_folder / "missed-tick"


def _triage(
    study: Study,
    names: Names,
    instance: dg.DagsterInstance,
    runs: RecentRuns,
    schedule: str | None = None,
    room: int | None = None,
) -> tuple[list[dg.RunRequest], dict[str, list[ClipPlan]]]:
    """A request for each clip that is due, as far as there is `room`, and the clips that must wait, by the reason."""
    register_partitions(study, names, instance)
    requests: list[dg.RunRequest] = []
    held = defaultdict(list)
    for plan in plan_study(STAGES, study):
        if plan.key in runs.busy:
            held["Being updated, or queued"].append(plan)
        elif not plan.is_due:
            if plan.state == "failed":
                held["Failed, and left until a file or setting changes"].append(plan)
        elif room is not None and (pause := runs.why_paused(plan)):
            held[pause].append(plan)
        elif schedule and not runs.was_cut_short(plan):
            held[schedule].append(plan)
        elif room is not None and len(requests) >= room:
            held["Waiting for room in the queue"].append(plan)
        elif seconds_at_rest(STAGES, study.clip(plan.key)) < study.settings.study.ingestion.settle_s:
            held[_RESTING].append(plan)
        else:
            requests.append(ingestion_request(names, plan))
    return requests, held


def _schedule_in_words(settings: IngestionSettings, loaded: IngestionSettings) -> str | None:
    if not settings.schedule:
        return None
    is_loaded = (settings.schedule, settings.timezone) == (loaded.schedule, loaded.timezone)
    pending = "" if is_loaded else ", which starts when the definitions are reloaded"
    return f"Waiting for the schedule {settings.schedule} {settings.timezone or 'UTC'}{pending}"


def _skip(held: dict[str, list[ClipPlan]]) -> dg.SkipReason:
    return dg.SkipReason("\n".join(listed(why, plans) for why, plans in held.items()) or "Nothing is due.")
