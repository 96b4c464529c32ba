"""The events that make Dagster's record of a clip agree with the lake. Runs and the `watch` sensor both report them."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData

from pose_pipeline.core.threads import batched
from pose_pipeline.engine.plan import ClipPlan, TablePlan
from pose_pipeline.orchestration.names import RECORDING, Names
from pose_pipeline.orchestration.previews import Previews
from pose_pipeline.orchestration.specs import CHECKED, CHECKS_TABLE, column_schema, dependencies, parents
from pose_pipeline.study.cache.code import CODE
from pose_pipeline.study.cache.signatures import fingerprint
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline.tables.tracking.checks import CHECKS

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation
VERSION_TAG = "dagster/data_version"
STATE_TAG = "pose_pipeline/state"
"""A hash of what an event says, by which it is said only once."""
_UP_TO_DATE = "up to date"
_PAGE = 500
_ROWS = "dagster/partition_row_count"


def clip_state(plan: ClipPlan) -> str:
    """The state tag of the recording's observation, which is the last event of a whole report."""
    lacking = [[name, table.state, table.reason] for name, table in plan.tables.items() if table.needs_work]
    return fingerprint([CODE, plan.fingerprint, plan.reason, lacking])


def reported_states(names: Names, instance: dg.DagsterInstance) -> dict[str | None, str | None]:
    """By key, the `clip_state` that was last reported."""
    recording = names.asset(RECORDING)
    latest = instance.get_latest_storage_id_by_partition(recording, dg.DagsterEventType.ASSET_OBSERVATION).values()
    wanted = (dg.AssetRecordsFilter(recording, storage_ids=ids) for ids in batched(latest, _PAGE))
    records = (record for each in wanted for record in instance.fetch_observations(each, _PAGE).records)
    return {record.partition_key: _tags(record).get(STATE_TAG) for record in records}


def presence(source: dg.AssetKey, plan: ClipPlan, tags: dict[str, str] | None = None) -> dg.AssetMaterialization:
    """Dagster's staleness goes by a source's observations, but its UI lists a partition with no more as missing."""
    return dg.AssetMaterialization(source, metadata={RECORDING: plan.path}, partition=plan.key, tags=tags)


class ClipEvents:
    """Use it while holding the clip's lock, and store each event before taking the next, which may point to it."""

    def __init__(self, names: Names, instance: dg.DagsterInstance, study: Study, key: str) -> None:
        self._names, self._instance, self._study, self.key = names, instance, study, key
        self._clip = study.clip(key)
        self._previews = Previews(study.lake, self._clip)
        self._latest_tags: dict[dg.AssetKey, Mapping[str, str]] = {}
        self._without_history: set[dg.AssetKey] = set()
        self._reported: set[str] = set()

    def is_known(self, table: str) -> bool:
        """Whether the stored table is Dagster's latest materialization of it, and what that points to is not wiped."""
        stamp = self._study.stamps.of(table, self.key)
        if not stamp or self._known(table).get(STATE_TAG) != self._lineage(table, stamp.fingerprint):
            return False
        # A dependency whose history was wiped seems to Dagster to have changed, once it is reported again.
        reported = [key for key in dependencies(self._names, table) if self._tags_of(key) or key.path[-1] not in STAGES]
        return table in self._reported or self._without_history.isdisjoint(reported)

    def materialization(self, table: str, seconds: float | None = None) -> Iterator[Event]:
        """The stored table, after the sources that it was made from. `seconds` is None if it took no work."""
        names, stored = self._names, self._study.lake.open(table, self.key)
        version = stored.stamp.fingerprint or ""
        if not parents(table):
            yield self._observation(names.asset(RECORDING), {}, _recording_version(stored.stamp.recipe))
        yield self._observation(names.inputs(table), {"state": _UP_TO_DATE}, version, _state(version, _UP_TO_DATE))
        tags = {VERSION_TAG: version, STATE_TAG: self._lineage(table, version)}
        # Dagster would take the provenance from before the step began, and so from before those observations.
        provenance = {"dagster/code_version": str(STAGES[table].version)}
        latest_event = str(self._instance.event_log_storage.get_maximum_record_id())
        versions = [self._known(name).get(VERSION_TAG, "INITIAL") for name in parents(table)]
        versions = [*(versions or [_recording_version(stored.stamp.recipe)]), version]
        for key, its_version in zip(dependencies(names, table), versions, strict=True):
            provenance[f"dagster/input_data_version/{key.to_user_string()}"] = its_version
            provenance[f"dagster/input_event_pointer/{key.to_user_string()}"] = latest_event
        picture = base64.b64encode(self._previews.jpeg(STAGES[table].table, stored)).decode()
        metadata: dict[str, Any] = {
            RECORDING: self._clip.path,
            "state": _UP_TO_DATE,
            _ROWS: stored.row_count,
            "dagster/column_schema": column_schema(STAGES[table].table),
            "work": "none: it was already made" if seconds is None else "computed",
            "seconds": round(seconds or 0.0, 3),
            "picture": dg.MetadataValue.md(f"![{table}](data:image/jpeg;base64,{picture})"),
            "file": dg.MetadataValue.path(self._study.lake.file(table, self.key)),
        }
        self._latest_tags[names.asset(table)] = tags
        self._reported.add(table)
        yield dg.AssetMaterialization(names.asset(table), metadata=metadata, partition=self.key, tags=tags | provenance)

    def remaining(self, plan: ClipPlan) -> Iterator[Event]:
        """Whatever else Dagster does not know: tables that were made elsewhere, and what is out of date and why."""
        for name, table in plan.tables.items():
            if table.is_current and not self.is_known(name):
                yield from self.materialization(name)
            elif self._known(name) and not (name in self._reported and table.state == "fresh"):
                yield from self._changes(name, table)
        version, state = _recording_version(next(iter(plan.tables.values())).recipe), plan.reason or _UP_TO_DATE
        recording = self._names.asset(RECORDING)
        arrivals = self._instance.fetch_materializations(dg.AssetRecordsFilter(recording, [self.key]), 1).records
        if not any(_tags(record).get(VERSION_TAG) == version for record in arrivals):
            yield self._observation(recording, {}, version)
            yield presence(recording, plan, {VERSION_TAG: version})
        yield self._observation(recording, {"state": state}, version, clip_state(plan))

    def _changes(self, name: str, table: TablePlan) -> Iterator[Event]:
        """Observations that make a materialized table stale, or fresh again."""
        state = f"{table.state}: {table.reason}" if table.needs_work else _UP_TO_DATE
        if table.state == "kept":
            state = "kept, as the recording is gone" + (f"; {table.reason} changed since" if table.reason else "")
        version = table.fingerprint
        if not table.is_current and version == self._known(name).get(VERSION_TAG):
            version += "-lost"  # Its inputs are as they were, but its file was emptied or deleted.
        inputs, tag = self._names.inputs(name), _state(version, state)
        if self._tags_of(inputs).get(STATE_TAG) != tag:
            stamp = self._study.stamps.of(name, self.key)
            rows = self._study.lake.open(name, self.key).row_count if stamp and stamp.fingerprint else 0
            unchecked = {"checks": "none, as it is empty"} if name == CHECKED and not rows and table.needs_work else {}
            yield self._observation(self._names.asset(name), {"state": state, _ROWS: rows, **unchecked})
            yield self._observation(inputs, {"state": state}, version, tag)

    def checks(self, plan: ClipPlan, is_asked: bool) -> Iterator[Event]:
        """The checks of the poses. Only a run can report them: Dagster stores one runless result for a partition."""
        if not (plan.tables[CHECKS_TABLE].is_current and (is_asked or self._reported & {CHECKED, CHECKS_TABLE})):
            return
        asset, results = self._names.asset(CHECKED), self._study.lake.open(CHECKS_TABLE, self.key).read().to_pylist()
        target = None
        if record := self._latest(asset):
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
        for row in results:
            if row["name"] in CHECKS:
                yield dg.AssetCheckEvaluation(
                    asset_key=asset,
                    check_name=row["name"],
                    passed=bool(row["passed"]),
                    metadata={RECORDING: self._clip.path, "value": row["value"]},
                    target_materialization_data=target,
                    severity=dg.AssetCheckSeverity.WARN,
                    description=f"{self._clip.path}: {row['meaning']}",
                    partition=self.key,
                )
        # A partition's page shows its metadata, but not its checks.
        failed = self._study.stamps.failed_checks(self.key)
        yield self._observation(asset, {"checks": f"FAILED: {'; '.join(failed)}" if failed else "all passed"})

    def _known(self, table: str) -> Mapping[str, str]:
        return self._tags_of(self._names.asset(table))

    def _tags_of(self, asset: dg.AssetKey) -> Mapping[str, str]:
        """The tags of a table's latest materialization, or of a source's latest observation."""
        if asset not in self._latest_tags:
            self._latest_tags[asset] = _tags(self._latest(asset))
            if not self._latest_tags[asset]:
                self._without_history.add(asset)
        return self._latest_tags[asset]

    def _latest(self, asset: dg.AssetKey) -> dg.EventLogRecord | None:
        fetch = self._instance.fetch_materializations if asset.path[-1] in STAGES else self._instance.fetch_observations
        return next(iter(fetch(dg.AssetRecordsFilter(asset, [self.key]), limit=1).records), None)

    def _lineage(self, table: str, version: str | None) -> str:
        return fingerprint([version, {name: self._known(name).get(VERSION_TAG) for name in parents(table)}])

    def _observation(
        self, asset: dg.AssetKey, metadata: dict[str, Any], version: str | None = None, state: str | None = None
    ) -> dg.AssetObservation:
        tags = {name: value for name, value in ((VERSION_TAG, version), (STATE_TAG, state)) if value is not None}
        return dg.AssetObservation(
            asset, metadata={RECORDING: self._clip.path, **metadata}, partition=self.key, tags=tags
        )


def _state(version: str, words: str) -> str:
    return fingerprint([version, words])


def _recording_version(recipe: dict[str, Any]) -> str:
    """A hash of the recording's content, from the recipe of a table that is made straight from it."""
    return fingerprint(recipe.get("files", {}).get(RECORDING))


def _tags(record: dg.EventLogRecord | None) -> Mapping[str, str]:
    return (record and record.event_log_entry.tags) or {}
