"""Which tables are fresh and which are not, and why. The one answer behind `run`, `status`, `sql` and the sensor."""

import gc
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.engine.dates import DateHashes, files_read
from pose_pipeline.engine.stage import Stage, Stages
from pose_pipeline.lake.store import FORMAT_VERSION, Stamp
from pose_pipeline.study.cache.signatures import Budget, OverBudget, fingerprint, signature
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.study import Study

ClipState = Literal["complete", "incomplete", "failed", "source_missing", "unchecked"]
_NEVER_COMPUTED = "not computed yet"


@dataclass(frozen=True)
class TablePlan:
    stage: Stage
    recipe: dict[str, Any]
    fingerprint: str
    state: Literal["fresh", "stale", "failed", "kept"]
    """A table is `kept` as it is stored when the recording that it is made from is gone."""
    reason: str | None = None
    is_transient: bool = False
    """Whether it failed for a cause that can pass with no change to its inputs, such as a full disk."""

    @property
    def is_current(self) -> bool:
        """Whether the stored table is fresh, or is kept because it cannot be computed again."""
        return self.state == "fresh" or (self.state == "kept" and bool(self.fingerprint))

    @property
    def needs_work(self) -> bool:
        return self.state in ("stale", "failed")


@dataclass(frozen=True)
class ClipPlan:
    key: str
    path: str
    state: ClipState
    reason: str | None = None
    is_recorded: bool = False
    """Whether its last update left this same state and reason in the lake."""
    fingerprint: str = ""
    """A hash of the fingerprints that its tables should have."""
    tables: Mapping[str, TablePlan] = field(default_factory=dict)
    """Each table's plan. `plan_study` may leave this empty for a clip that needs no work."""

    @property
    def is_settled(self) -> bool:
        """Whether no table is stale or failed."""
        return self.state in ("complete", "source_missing")

    def findings(self) -> list[tuple[str, list[str], str | None]]:
        """Group the tables by state and reason, and return each group's state, table names and reason."""
        alike: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for name, table in self.tables.items():
            follows = table.state == "stale" and any(self.tables[each].needs_work for each in table.stage.inputs)
            reason = "they come from the above" if follows and table.reason != _NEVER_COMPUTED else table.reason
            alike[table.state, reason].append(name)
        return [(state, names, reason) for (state, reason), names in alike.items()]

    @property
    def is_due(self) -> bool:
        """Whether there is work that has not already failed on these very inputs."""
        blocked: set[str] = set()
        for name, table in self.tables.items():
            if (table.state == "failed" and not table.is_transient) or blocked.intersection(table.stage.upstream):
                blocked.add(name)
            elif table.needs_work:
                return True
        return self.state == "unchecked"


def plan_study(
    stages: Stages,
    study: Study,
    budget: Budget | None = None,
    progress: Progress = silent,
    keys: Iterable[str] | None = None,
) -> list[ClipPlan]:
    """The plan of each clip, or of `keys`. With a `budget`, one whose files take too long to compare is `unchecked`."""
    plans, clips, dates = [], [*map(study.clip, study.paths if keys is None else keys)], DateHashes(stages, study.lake)
    settled = study.memos.of("settled")
    with _without_cycle_collection():
        for done, clip in enumerate(clips):
            progress("Checking recordings", done, len(clips))
            # The dates are hashed before planning, so a change in between leaves a verdict that is never recalled.
            version = dates.of(clip)
            if verdict := settled.get(clip.key, [version]):
                plans.append(ClipPlan(clip.key, clip.path, *verdict))
                continue
            plans.append(plan := plan_clip(stages, study, clip, budget or study.budget))
            if version and plan.is_recorded and plan.is_settled:
                settled.put(clip.key, [version], [plan.state, plan.reason, plan.is_recorded, plan.fingerprint])
    study.memos.save()
    return plans


def plan_clip(stages: Stages, study: Study, clip: Clip, budget: Budget | None = None) -> ClipPlan:
    record = study.stamps.record(clip.key)
    tables: dict[str, TablePlan] = {}
    unchecked = None
    for name, stage in stages.items():
        if clip.is_gone and (stage.needs_recording or not all(tables[each].fingerprint for each in stage.inputs)):
            tables[name] = _kept(study.stamps.of(name, clip.key) or Stamp(), stage, clip)
            continue
        try:
            recipe = _recipe(study, clip, stage, tables, budget)
        except OverBudget as over:
            unchecked = f"{Path(over.args[0]).name} is new or was touched; a run or `status` compares its content"
            tables[name] = TablePlan(stage, {}, "unchecked", "stale", unchecked)
            continue
        wanted, stored = fingerprint(recipe), study.stamps.of(name, clip.key)
        failure = record.failures.get(name) if record else None
        if stored and stored.fingerprint == wanted:
            tables[name] = TablePlan(stage, recipe, wanted, "fresh")
        elif failure and failure["fingerprint"] == wanted:
            tables[name] = TablePlan(
                stage, recipe, wanted, "failed", failure["message"], failure.get("transient", False)
            )
        else:
            tables[name] = TablePlan(stage, recipe, wanted, "stale", _why_stale(stored, recipe))
    state: ClipState
    state, reason = ("unchecked", unchecked) if unchecked else summary(tables)
    is_recorded = record is not None and (record.state, record.reason) == (state, reason)
    wanted = fingerprint([table.fingerprint for table in tables.values()])
    return ClipPlan(clip.key, clip.path, state, reason, is_recorded, wanted, tables)


def summary(tables: Mapping[str, TablePlan]) -> tuple[ClipState, str | None]:
    """A clip's state and its reason, from those of its tables."""
    worst_first: tuple[tuple[str, ClipState], ...] = (("failed", "failed"), ("stale", "incomplete"))
    for table_state, clip_state in worst_first:
        for name, table in tables.items():
            if table.state == table_state:
                return clip_state, f"{name}: {table.reason}"
    if kept := [table for table in tables.values() if table.state == "kept"]:
        unapplied = ", ".join(dict.fromkeys(table.reason for table in kept if table.reason))
        since = f" as they were made, without the change to {unapplied}" if unapplied else ""
        return "source_missing", f"the recording is gone; its tables are kept{since}"
    return "complete", None


def digests(study: Study, clip: Clip, stage: Stage, budget: Budget | None = None) -> dict[str, list[str]]:
    """Hash the files that `stage` reads, and return their digests by role."""
    own = f"{study.folder}{os.sep}recordings"
    return {
        role: [(clip.memo if str(file).startswith(own) else study.memos.shared).digest(file, budget) for file in files]
        for role, files in stage.files(clip).items()
    }


def seconds_at_rest(stages: Stages, clip: Clip) -> float:
    """How long ago the last of the files that the clip's stages read was written to."""
    return min((now.age_s for now in map(signature, files_read(stages, clip)) if now), default=math.inf)


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector. Plans have no cycles, and looking for them takes 40% of a large study's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _kept(stored: Stamp, stage: Stage, clip: Clip) -> TablePlan:
    """Plan a table that cannot be computed again. Its reason names the settings that have changed since."""
    then = stored.recipe.get("settings", {})
    now = {name: to_jsonable_python(value) for name, value in stage.settings(clip).items() if name in then}
    unapplied = _differences({name: then[name] for name in now}, now)
    return TablePlan(stage, stored.recipe, stored.fingerprint or "", "kept", ", ".join(unapplied) or None)


def _recipe(
    study: Study, clip: Clip, stage: Stage, upstream: Mapping[str, TablePlan], budget: Budget | None
) -> dict[str, Any]:
    recipe: dict[str, Any] = {
        "version": [FORMAT_VERSION, stage.version],
        "inputs": {name: upstream[name].fingerprint for name in stage.inputs},
    }
    try:
        for table in (upstream[name] for name in stage.inputs):
            if table.state == "kept" and table.stage.binds_later_stages and (new := table.reason):
                raise UserError(f"recordings/{clip.path}: it is gone, so its new {new} cannot be applied; put it back")
        settings = to_jsonable_python(stage.settings(clip))  # This is the form that a stamp gives back.
        return recipe | {"settings": settings, "files": digests(study, clip, stage, budget)}
    except UserError as error:  # Such as a model that is not there. It fails this table alone, when its turn comes.
        return recipe | {"settings": {}, "files": {}, "problem": str(error)}


def _why_stale(stored: Stamp | None, recipe: Mapping[str, Any]) -> str:
    if stored is None:
        return _NEVER_COMPUTED
    if stored.fingerprint is None:
        return "waiting to be computed again"
    if "problem" in recipe:
        return str(recipe["problem"])
    for part in ("files", "settings", "inputs"):
        if changed := _differences(stored.recipe[part], recipe[part]):
            return f"{', '.join(changed)} changed"
    return "made by another version of pose-pipeline"


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    changed = []
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            changed += [f"{name}.{inner}" for inner in _differences(before, after)]
        elif before != after:
            changed.append(name)
    return changed
