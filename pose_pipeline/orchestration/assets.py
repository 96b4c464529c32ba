"""Every table as a Dagster asset, partitioned by clip, and the sources that they are observed against.

One step makes all the tables. It then holds the clip's lock throughout, makes any stale table that a selection
skipped, and costs a fraction of the events that a step for each would.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.threads import cores, libraries_limited_to
from pose_pipeline.engine.plan import plan_clip
from pose_pipeline.engine.update import describe, is_transient, update_clip
from pose_pipeline.orchestration.code_identity import CODE_TAG, refuse_other_code
from pose_pipeline.orchestration.events import VERSION_TAG, ClipEvents, Event
from pose_pipeline.orchestration.liveness import alive
from pose_pipeline.orchestration.names import (
    CONFIRM,
    PLAN_TAG,
    PURPOSE_TAG,
    RECORDING,
    REQUESTED_TAG,
    THREADS_TAG,
    Names,
)
from pose_pipeline.orchestration.resource import PoseStudyResource
from pose_pipeline.orchestration.specs import CHECKS_TABLE, quality_checks, source_specs, table_specs
from pose_pipeline.study.cache.code import CODE
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_RETRY_WAITS_S = (1, 4)
"""Before each new attempt at a step that the system failed, as by an I/O error."""


def table_assets(names: Names) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=names("tables"),
        specs=table_specs(names),
        check_specs=quality_checks(names),
        can_subset=True,
        required_resource_keys={names.resource},
        op_tags={CODE_TAG: CODE},
    )
    def tables(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]  # Dagster would take it for an output's type
        """Makes whichever of the clip's selected tables are stale, and any stale table that they come from."""
        refuse_other_code(context)
        with _opened(context, names) as study:
            if not context.has_partition_key:
                yield from _check_every_clip(context, names, study)
            elif context.run.tags.get(PURPOSE_TAG) == CONFIRM:
                # Dagster remembers a failed partition until it is materialized. This makes it go by the latest run.
                context.instance.wipe_asset_cached_status(list(context.selected_asset_keys))
                yield from _report(context, names, study, context.partition_key)
            else:
                yield from _update(context, names, study)

    return tables


def source_assets(names: Names) -> dg.AssetsDefinition:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        observable = dg.multi_observable_source_asset(
            name=names("inputs"),
            specs=source_specs(names),
            can_subset=True,
            required_resource_keys={names.resource},
        )

    @observable
    def inputs(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        """Compares the tables with their files and settings, as the `watch` sensor does. It computes nothing."""
        with _opened(context, names) as study:
            for key in [context.partition_key] if context.has_partition_key else study.paths:
                yield from _report(context, names, study, key)

    return inputs


@contextmanager
def _opened(context: dg.AssetExecutionContext, names: Names) -> Iterator[Study]:
    run, instance = context.run, context.instance
    (record,) = instance.get_run_records(dg.RunsFilter(run_ids=[run.run_id]))
    requested_s = float(run.tags.get(REQUESTED_TAG, record.create_timestamp.timestamp() + 1))  # It may be rounded down.
    try:
        study = _resource(context, names).open_for_run(requested_s)
        with alive(study, run.run_id):
            if context.has_partition_key:  # The UI's buttons "Observe" and "Execute all" name none.
                plan = plan_clip(STAGES, study, study.clip(context.partition_key))
                study.memos.save()
                instance.add_run_tags(run.run_id, {RECORDING: plan.path, PLAN_TAG: plan.fingerprint})
            yield study
    except (UserError, OSError) as error:
        _fail(context, str(error), [error])


def _fail(context: dg.AssetExecutionContext, message: str, errors: list[Exception]) -> NoReturn:
    """A `RetryPolicy` would also start a step again when a person cancels it, so the step asks for its own retries."""
    may_pass = any(map(is_transient, errors))
    failure = dg.Failure(message, allow_retries=may_pass)
    if may_pass and context.retry_number < len(_RETRY_WAITS_S):
        raise dg.RetryRequested(len(_RETRY_WAITS_S), _RETRY_WAITS_S[context.retry_number]) from failure
    raise failure from (None if isinstance(errors[0], UserError) else errors[0])


def _resource(context: dg.AssetExecutionContext, names: Names) -> PoseStudyResource:
    resource: PoseStudyResource = getattr(context.resources, names.resource)
    return resource


def _update(context: dg.AssetExecutionContext, names: Names, study: Study) -> Iterator[Any]:
    key, progress = context.partition_key, _resource(context, names).progress
    clip, events = study.clip(key), ClipEvents(names, context.instance, study, key)
    selected = {asset.path[-1] for asset in context.selected_asset_keys}
    wanted = selected | ({CHECKS_TABLE} if context.selected_asset_check_keys else set())
    # A backfill waits until every table that it asked for is reported. Our own runs report only what is news.
    owed, errors = set() if PURPOSE_TAG in context.run.tags else selected, []
    with libraries_limited_to(1):  # Stages share out their own work, in larger pieces than a library could.
        for outcome in update_clip(STAGES, study, key, wanted, _threads(context), progress):
            if outcome.error:
                errors.append(outcome.error)
            elif outcome.seconds is not None or outcome.table in owed or not events.is_known(outcome.table):
                yield from (
                    _as_output(context, each) for each in events.materialization(outcome.table, outcome.seconds)
                )
            owed.discard(outcome.table)
    yield from _remaining(context, study, events)
    if errors:
        _fail(context, "\n".join(describe(error, clip) for error in errors), errors)
    if owed:
        raise UserError(f"recordings/{clip.path} is gone, so {', '.join(sorted(owed))} cannot be made; put it back")


def _check_every_clip(context: dg.AssetExecutionContext, names: Names, study: Study) -> Iterator[Event]:
    """Each clip's stored checks, and then a verdict on them all, which Dagster awaits from a run with no partition."""
    if context.selected_asset_keys:
        raise UserError("this run names no clip; choose one or more partitions to materialize")
    results: dict[str, dict[str, bool]] = defaultdict(dict)
    for key, path in study.paths.items():
        for event in _report(context, names, study, key):
            if isinstance(event, dg.AssetCheckEvaluation):
                results[event.check_name][path] = event.passed
            yield event
    for check in context.selected_asset_check_keys:
        failing = [path for path, passed in results[check.name].items() if not passed]
        checked = f"{len(results[check.name]):,} of {len(study.paths):,} clips have current poses"
        yield dg.AssetCheckEvaluation(
            asset_key=check.asset_key,
            check_name=check.name,
            passed=not failing,
            metadata={"failing": "; ".join(failing)},
            severity=dg.AssetCheckSeverity.WARN,
            description=f"{checked}, and {len(failing):,} of those fail.",
        )


def _report(context: dg.AssetExecutionContext, names: Names, study: Study, key: str) -> Iterator[Event]:
    return _remaining(context, study, ClipEvents(names, context.instance, study, key))


def _remaining(context: dg.AssetExecutionContext, study: Study, events: ClipEvents) -> Iterator[Event]:
    with study.lock(events.key):
        plan = plan_clip(STAGES, study, study.clip(events.key))
        yield from events.remaining(plan)
        yield from events.checks(plan, bool(context.selected_asset_check_keys))


def _as_output(context: dg.AssetExecutionContext, event: Event) -> Event | dg.MaterializeResult[Any]:
    """Other steps of the run wait for outputs. Without them, a plain event says the same for less."""
    is_awaited = len(context.job_def.nodes) > 1 and event.asset_key in context.selected_asset_keys
    if not (is_awaited and isinstance(event, dg.AssetMaterialization)):
        return event
    tags = event.tags or {}
    return dg.MaterializeResult(
        asset_key=event.asset_key, metadata=event.metadata, data_version=dg.DataVersion(tags[VERSION_TAG]), tags=tags
    )


def _threads(context: dg.AssetExecutionContext) -> int:
    if THREADS_TAG in context.run.tags:
        return int(context.run.tags[THREADS_TAG])
    busy = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    return max(1, cores() // max(1, len(context.instance.get_runs(dg.RunsFilter(statuses=busy), limit=cores()))))
