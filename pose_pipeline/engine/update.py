"""Bringing one clip's tables up to date, while keeping them consistent with each other at every moment."""

import errno
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.engine.plan import TablePlan, digests, plan_clip, summary
from pose_pipeline.engine.relocation import follow_moves, set_aside
from pose_pipeline.engine.stage import Stage, Stages, Work
from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.lake.store import Stamp
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.study import Study

_LONG_STAGE_S = 0.2
_LASTING_ERRORS = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.EINVAL, errno.EACCES, errno.ELOOP)


@dataclass(frozen=True)
class Outcome:
    table: str
    seconds: float | None = None
    """How long it took to compute; None if it was fresh."""
    error: Exception | None = None


def update_clip(
    stages: Stages,
    study: Study,
    key: str,
    tables: Collection[str] | None = None,
    threads: int = 1,
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """Compute the stale ones among `tables` (by default all) and their upstream tables.

    A table that fails keeps its old file, and its downstream tables are skipped. The others are still computed.
    """
    clip = study.clip(key)
    set_aside(stages, study, [clip])
    follow_moves(stages, study, [clip])
    with study.lock(key):
        for name in (*stages, UPDATES.name):
            study.lake.sweep(name, key)
        planned = dict(plan_clip(stages, study, clip).tables)
        wanted = stages.with_upstream(stages if tables is None else tables)
        work = Work(clip, study.lake, (), threads, progress)
        early: dict[str, Outcome] = {}
        blocked: set[str] = set()
        for stage in wanted:
            if blocked.intersection(stage.upstream):
                blocked.add(stage.name)
            elif stage.name in early and not early[stage.name].error:
                yield early[stage.name]
            elif planned[stage.name].is_current:
                yield Outcome(stage.name)
            elif planned[stage.name].needs_work:
                for helper in wanted:
                    if helper.name in stage.helped_by and planned[helper.name].needs_work:
                        early[helper.name] = _attempt(study, helper, planned, work)
                outcome = _attempt(study, stage, planned, work)
                if outcome.error:
                    blocked.add(stage.name)
                yield outcome
        _record(study, clip, planned)
        plan_clip(stages, study, clip)  # Reads the new stamps into the memo, so that the next plan need not.
        study.memos.save()


def _attempt(study: Study, stage: Stage, planned: dict[str, TablePlan], work: Work) -> Outcome:
    """Compute one table, and keep `planned` and the clip's record in step with how that goes."""
    table, clip, started = planned[stage.name], work.clip, time.perf_counter()
    try:
        planned[stage.name] = replace(table, state="stale", reason="being computed, or interrupted")
        _record(study, clip, planned, only_if_state_differs=True)
        _compute(study, planned, table, replace(work, inputs=stage.inputs, facts={}))
    except Exception as error:
        planned[stage.name] = replace(
            table, state="failed", reason=describe(error, clip), is_transient=is_transient(error)
        )
        with suppress(OSError):  # The disk may be what failed.
            _record(study, clip, planned)
        return Outcome(stage.name, error=error)
    planned[stage.name] = replace(table, state="fresh", reason=None)
    if (seconds := time.perf_counter() - started) > _LONG_STAGE_S:
        # NumPy, Arrow and DuckDB each keep what they have freed, so their peaks would add up from stage to stage.
        pa.system_memory_pool().release_unused()
        pa.default_memory_pool().release_unused()
    return Outcome(stage.name, seconds)


def record_crash(stages: Stages, study: Study, key: str, message: str) -> None:
    """Mark as failed the table that a worker died on, which it could not do itself."""
    with study.lock(key):
        planned = dict(plan_clip(stages, study, study.clip(key)).tables)
        if name := next((name for name, table in planned.items() if table.state == "stale"), None):
            planned[name] = replace(planned[name], state="failed", reason=message)
            _record(study, study.clip(key), planned)


def is_transient(error: BaseException | None) -> bool:
    """Whether the system failed rather than the input, so that the same work may succeed later."""
    if isinstance(error, OSError) and error.errno not in _LASTING_ERRORS:
        return True
    # Readers of damaged files raise OSError too, but with no number from the system.
    cause = error and error.__cause__
    return cause is not None and getattr(cause, "errno", True) is not None and is_transient(cause)


def describe(error: Exception, clip: Clip) -> str:
    """The cause of a failure in one line, with paths as from the study."""
    if isinstance(error, UserError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename or clip.study_folder / 'lake'}: {error.strerror}"
    else:
        message = f"recordings/{clip.path}: unexpected {type(error).__name__}: {error}"
    return message.replace(f"{clip.study_folder}/", "")


def _record(study: Study, clip: Clip, planned: Mapping[str, TablePlan], only_if_state_differs: bool = False) -> None:
    failures = {
        name: {"fingerprint": table.fingerprint, "message": table.reason, "transient": table.is_transient}
        for name, table in planned.items()
        if table.state == "failed"
    }
    stored = study.stamps.record(clip.key)
    has_video = clip.video is not None or bool(stored and stored.has_video)
    record = Record(clip.path, has_video, *summary(planned), failures, clip.is_gone)
    if stored != record and not (only_if_state_differs and stored and stored.state == record.state):
        record.write(study.lake, clip.key)


def _compute(study: Study, planned: Mapping[str, TablePlan], table: TablePlan, work: Work) -> None:
    if "problem" in table.recipe:
        raise UserError(table.recipe["problem"])
    clip, stage = work.clip, table.stage
    stored = study.stamps.of(stage.name, clip.key)
    if stored and all(stored.recipe.get(part) == table.recipe[part] for part in ("version", "files")):
        work = replace(work, previous=study.lake.open(stage.name, clip.key))

    def before_publishing() -> None:
        if work.previous:
            work.previous.close()
        if digests(study, clip, stage) != table.recipe["files"]:
            raise UserError(
                f"recordings/{clip.path}: a file changed while it was being read; is it still being copied?"
            )
        for name in reversed(_outdated_by(study, clip.key, planned, table)):
            study.lake.write(planned[name].stage.table, clip.key, [], Stamp())

    stamp = Stamp(table.fingerprint, table.recipe, work.facts)
    study.lake.write(stage.table, clip.key, stage.compute(work), stamp, before_publishing)


def _outdated_by(study: Study, key: str, tables: Iterable[str], new: TablePlan) -> list[str]:
    """List the stored tables that `new` invalidates: those made from its old version or its old files."""

    def conflicts(recipe: Mapping[str, Any]) -> bool:
        return (
            recipe["inputs"].get(new.stage.name, new.fingerprint) != new.fingerprint
            or any(name in outdated for name in recipe["inputs"])
            or any(recipe["files"].get(role, content) != content for role, content in new.recipe["files"].items())
        )

    outdated: list[str] = []
    for name in tables:
        stored = study.stamps.of(name, key)
        if name != new.stage.name and stored and stored.fingerprint and conflicts(stored.recipe):
            outdated.append(name)
    return outdated
