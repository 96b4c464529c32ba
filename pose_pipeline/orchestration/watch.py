"""The sensor that keeps Dagster's record true between runs. It computes nothing, and goes on when ingestion is off."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import dagster as dg
from filelock import Timeout

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import ClipPlan, plan_clip, plan_study
from pose_pipeline.engine.relocation import drop_redundant, follow_moves, note_absences, set_aside
from pose_pipeline.orchestration.events import ClipEvents, Event, clip_state, presence, reported_states
from pose_pipeline.orchestration.liveness import fail_dead_runs
from pose_pipeline.orchestration.names import CONFIRM, PLAN_TAG, Names
from pose_pipeline.orchestration.overview import overview, report_overview
from pose_pipeline.orchestration.runs import RecentRuns, register_partitions, run_request
from pose_pipeline.orchestration.specs import CHECKED, CHECKS_TABLE, quality_checks
from pose_pipeline.orchestration.ticks import TICK_S, listed, study_for_tick
from pose_pipeline.query.connection import broken_sql_files
from pose_pipeline.query.script import write_views_script
from pose_pipeline.study.cache.signatures import fingerprint
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_REPORTING_S = 10
"""The most that one tick spends on events. A change to thousands of clips is reported over several."""
_HEADINGS = {"failed": "Failed", "incomplete": "Out of date", "unchecked": "Not yet compared"}


def watch_sensor(folder: Path, names: Names, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=names("watch"),
        job=job,
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def watch(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Tells Dagster which tables are out of date, and why. A mistake in the study's files fails its tick."""
        with study_for_tick(folder) as study:
            try:
                return _watch(context, study, names)
            except UserError as error:
                report_overview(context.instance, overview(names, [], str(error)))
                raise

    return watch


def _watch(context: dg.SensorEvaluationContext, study: Study, names: Names) -> list[dg.RunRequest] | dg.SkipReason:
    instance = context.instance
    fail_dead_runs(study, names, instance)
    if set_aside(STAGES, study, study.clips.values()):
        study = Study(study.folder, study.budget)
    follow_moves(STAGES, study, study.clips.values())
    drop_redundant(STAGES, study)
    register_partitions(study, names, instance)
    latest_event, runs = instance.event_log_storage.get_maximum_record_id(), RecentRuns(names, instance)
    note_absences(study, plans := plan_study(STAGES, study))
    mistakes = "\n".join(broken_sql_files(study))
    report_overview(instance, said := overview(names, plans, mistakes, notes(study)))
    # While neither the study nor Dagster's log changes, the two still agree.
    if (moment := fingerprint([latest_event, [*map(clip_state, plans)]])) != context.cursor:
        record = _Record(study, names, instance)
        unreported = [plan.key for plan in plans if record.lacks_news_of(plan)]
        deadline = time.monotonic() + _REPORTING_S
        events = chain(_news(study, names, instance, unreported, deadline), record.missing_inputs(plans, deadline))
        for event in events:
            instance.report_runless_asset_event(event)
        free = (plan for plan in plans if plan.key not in runs.busy and not runs.why_paused(plan, CONFIRM))
        if requests := list(islice(filter(None, map(record.confirmation, free)), runs.room)):
            return requests
        if not (unreported or runs.busy) and time.monotonic() < deadline:
            context.update_cursor(moment)
    write_views_script(study)
    if mistakes:
        raise dg.Failure(mistakes)
    alike = ((heading, [plan for plan in plans if plan.state == state]) for state, heading in _HEADINGS.items())
    lines = [said.description or "", *(listed(heading, each) for heading, each in alike if each)]
    return dg.SkipReason("\n".join(lines))


class _Record:
    """What Dagster shows of every clip, read in a few queries."""

    def __init__(self, study: Study, names: Names, instance: dg.DagsterInstance) -> None:
        self._study, self._names, self._instance = study, names, instance
        self._reported = reported_states(names, instance)
        self._statuses = {
            table: instance.get_status_by_partition(names.asset(table), list(study.paths), names.partitions) or {}
            for table in STAGES
        }
        self._check_keys = [spec.key for spec in quality_checks(names)]
        latest = instance.event_log_storage.get_asset_check_partition_info(self._check_keys)
        self._checks = {(each.check_key, each.partition_key): each for each in latest}
        planned = list(
            {each.latest_planned_run_id for each in latest if each.latest_execution_status.value == "PLANNED"}
        )
        self._unevaluated_in = {run.run_id: run for run in instance.get_runs(dg.RunsFilter(planned))} if planned else {}
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        self._made = [
            instance.get_latest_storage_id_by_partition(names.asset(each), kind) for each in (CHECKED, CHECKS_TABLE)
        ]

    def lacks_news_of(self, plan: ClipPlan) -> bool:
        return self._reported.get(plan.key) != clip_state(plan) or None in self._current(plan).values()

    def missing_inputs(self, plans: Sequence[ClipPlan], deadline: float) -> Iterator[Event]:
        for source in map(self._names.inputs, STAGES):
            listed = self._instance.get_materialized_partitions(source)
            yield from (
                presence(source, plan) for plan in plans if plan.key not in listed and time.monotonic() < deadline
            )

    def confirmation(self, plan: ClipPlan) -> dg.RunRequest | None:
        """A run that computes nothing, if one is needed to report the checks or to withdraw a false failure.

        When a run fails, Dagster blames every table and check that it selected. Only a later run takes that back.
        """
        current = self._current(plan)
        blamed = [name for name, status in current.items() if status == "FAILED"]
        checks = [check for check in self._check_keys if self._is_wrong(check, plan, CHECKS_TABLE in current)]
        return run_request(self._names, plan, CONFIRM, blamed, checks) if blamed or checks else None

    def _is_wrong(self, check: dg.AssetCheckKey, plan: ClipPlan, has_result: bool) -> bool:
        if (latest := self._checks.get((check, plan.key))) is None:
            return has_result
        run = (
            self._unevaluated_in.get(latest.latest_planned_run_id)
            if latest.latest_execution_status.value == "PLANNED"
            else None
        )
        # A run can succeed without a result, if an edit had made the checks stale by the time that it started.
        if run and not (run.is_success and run.tags.get(PLAN_TAG) == plan.fingerprint):
            return has_result or run.is_failure
        return has_result and any(made.get(plan.key, 0) > latest.latest_check_event_storage_id for made in self._made)

    def _current(self, plan: ClipPlan) -> dict[str, str | None]:
        """Dagster's status of each of the clip's tables that is as it should be."""
        is_whole = plan.state == "complete"
        tables = {} if is_whole else plan.tables or plan_clip(STAGES, self._study, self._study.clip(plan.key)).tables
        current = (name for name in STAGES if is_whole or tables[name].is_current)
        return {name: getattr(self._statuses[name].get(plan.key), "value", None) for name in current}


def _news(
    study: Study, names: Names, instance: dg.DagsterInstance, keys: Sequence[str], deadline: float
) -> Iterator[Event]:
    for key in keys:
        if time.monotonic() > deadline:
            return
        with suppress(Timeout), study.lock(key).acquire(blocking=False):  # A run that holds it reports for itself.
            plan = plan_clip(STAGES, study, study.clip(key), study.budget)
            yield from ClipEvents(names, instance, study, key).remaining(plan)
