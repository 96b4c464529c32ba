"""Asking for a clip's run, and what the runs so far say about when to ask."""

import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import dagster as dg

from pose_pipeline.core.threads import cores
from pose_pipeline.engine.plan import ClipPlan
from pose_pipeline.orchestration.names import INGEST, PARTITION_TAG, PLAN_TAG, PURPOSE_TAG, RECORDING, Names
from pose_pipeline.study.study import Study

PAUSE = timedelta(minutes=30)
"""How long the sensors leave work that a person cancelled, or that keeps failing."""
_QUEUED_PER_CORE = 16
"""A sensor only tops the queue up to this, since each run takes the daemon a while to submit."""
_RETRY_S = 60
"""A retry that Dagster has promised comes within this time."""
_Status = dg.DagsterRunStatus
_WAITING = (_Status.NOT_STARTED, _Status.QUEUED, _Status.STARTING)
_CANCELLED = {_Status.CANCELING, _Status.CANCELED}


def register_partitions(study: Study, names: Names, instance: dg.DagsterInstance) -> None:
    """Make the partitions those of the study's clips."""
    name = names("clips")
    with study.lock("dagster"):
        known = set(instance.get_dynamic_partitions(name))
        instance.add_dynamic_partitions(name, [key for key in study.paths if key not in known])
        for key in known.difference(study.paths):
            instance.delete_dynamic_partition(name, key)


def run_request(
    names: Names, plan: ClipPlan, purpose: str, tables: Iterable[str], checks: Iterable[dg.AssetCheckKey] = ()
) -> dg.RunRequest:
    return dg.RunRequest(
        partition_key=plan.key,
        asset_selection=[names.asset(table) for table in tables],
        asset_check_keys=list(checks),
        tags={RECORDING: plan.path, PLAN_TAG: plan.fingerprint, PURPOSE_TAG: purpose},
    )


def ingestion_request(names: Names, plan: ClipPlan) -> dg.RunRequest:
    """If a run fails, Dagster shows all that it selected as failed. So this selects no check and no intact table."""
    due = [name for name, table in plan.tables.items() if table.needs_work]
    return run_request(names, plan, INGEST, due or [name for name, table in plan.tables.items() if table.is_current])


class RecentRuns:
    """Take it before planning: a run that ends in between then counts as busy, and not as work still to do."""

    def __init__(self, names: Names, instance: dg.DagsterInstance) -> None:
        def ours(run: dg.DagsterRun) -> bool:
            return run.job_name == names.job or any(
                key == names.asset(key.path[-1]) for key in run.asset_selection or ()
            )

        unfinished = [*filter(ours, instance.get_runs(dg.RunsFilter(statuses=[*_WAITING, _Status.STARTED])))]
        self.room = max(_QUEUED_PER_CORE * cores() - sum(run.status in _WAITING for run in unfinished), 0)
        self.busy = {run.tags.get(PARTITION_TAG) for run in unfinished}
        self._cut_short: dict[tuple[str | None, ...], list[dg.DagsterRunStatus]] = defaultdict(list)
        recent = dg.RunsFilter(statuses=[_Status.FAILURE, *_CANCELLED], updated_after=datetime.now(UTC) - PAUSE)
        for record in instance.get_run_records(recent):
            if ours(run := record.dagster_run):
                work = run.tags.get(PARTITION_TAG), run.tags.get(PLAN_TAG), run.tags.get(PURPOSE_TAG, INGEST)
                self._cut_short[work].append(run.status)
                if (
                    run.is_complete_and_waiting_to_retry
                    and time.time() - record.update_timestamp.timestamp() < _RETRY_S
                ):
                    self.busy.add(run.tags.get(PARTITION_TAG))

    def was_cut_short(self, plan: ClipPlan) -> bool:
        """Whether a run lately began this very work, and failed."""
        return _Status.FAILURE in self._cut_short[plan.key, plan.fingerprint, INGEST]

    def why_paused(self, plan: ClipPlan, purpose: str = INGEST) -> str | None:
        ends = self._cut_short[plan.key, plan.fingerprint, purpose]
        cause = "a run was cancelled" if _CANCELLED & {*ends} else "runs keep failing" if ends[1:] else None
        return cause and f"Left for {PAUSE.seconds // 60} minutes, because {cause}"
