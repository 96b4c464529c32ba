"""Clips whose recordings have gone: following those that only moved, keeping the others, and removing tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from filelock import Timeout

from pose_pipeline.engine.plan import ClipPlan
from pose_pipeline.engine.stage import Stages
from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.study.cache.signatures import OverBudget, signature
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.recordings.keys import set_aside_path
from pose_pipeline.study.study import Study


def moves(study: Study, clips: Iterable[Clip]) -> dict[str, str]:
    """For each of `clips` that has no tables yet, the key of an absent clip with the same content, if there is one."""
    absent = defaultdict(list)
    for key in study.absent:
        if content := study.stamps.content(key):
            absent[content].append(key)
    found = {}
    for clip in clips if absent else ():
        if clip.is_gone or study.stamps.content(clip.key):
            continue
        with suppress(OverBudget):  # The clip's run will compare it.
            if same := absent.get(tuple(clip.memo.digest(file, study.budget) for file in clip.recording)):
                name = clip.path.rpartition("/")[2]
                same.sort(key=lambda key: study.absent[key].name == name)
                found[clip.key] = same.pop()
    return found


def as_moved(keys: Iterable[str], moved: Mapping[str, str]) -> list[str]:
    """Replace the old key of each moved clip in `keys` with its new key."""
    new_keys = {old: new for new, old in moved.items()}
    return list(dict.fromkeys(new_keys.get(key, key) for key in keys))


def follow_moves(stages: Stages, study: Study, clips: Iterable[Clip]) -> None:
    """Hand the tables of moved or renamed recordings to their new keys."""
    for new, old in moves(study, clips).items():
        with study.lock(min(old, new)), study.lock(max(old, new)):
            if study.stamps.content(old) and not study.stamps.content(new):
                for name in reversed(stages):  # The first table moves last, so an interrupted move can resume.
                    study.lake.move(name, old, new)
                _remove(stages, study, old)
        study.forget(old)


def note_absences(study: Study, plans: Iterable[ClipPlan]) -> None:
    """Record the recordings that have gone or come back, although they need no work. `set_aside` goes by that."""
    for plan in (plan for plan in plans if plan.is_settled and not plan.is_recorded):
        with suppress(Timeout), study.lock(plan.key).acquire(blocking=False):
            if (record := study.stamps.record(plan.key)) and record.was_archived != (plan.key in study.absent):
                now = replace(record, state=plan.state, reason=plan.reason, is_gone=plan.key in study.absent)
                now.write(study.lake, plan.key)


def set_aside(stages: Stages, study: Study, clips: Iterable[Clip]) -> bool:
    """Move an archived clip's tables to a new path, where another recording has taken its own. Says if any moved.

    A recording that was replaced while it was here is no archived one. It is a new version, and is computed again.
    """

    def displaced(clip: Clip) -> Record | None:
        record, content = study.stamps.record(clip.key), study.stamps.content(clip.key)
        if not (record and record.was_archived and content) or clip.is_gone:
            return None
        return None if content == tuple(clip.memo.digest(file, study.budget) for file in clip.recording) else record

    has_moved = False
    for clip in clips:
        with suppress(OverBudget):  # The clip's run will compare it.
            if not (study.stamps.was_archived(clip.key) and displaced(clip)):
                continue
            with study.lock(clip.key):
                if record := displaced(clip):
                    path = set_aside_path(clip.path, study.stamps.content(clip.key)[0])
                    key, has_moved = study.inventory.key_of(path), True
                    for name in reversed(list(stages)[1:]):
                        study.lake.move(name, clip.key, key)
                    replace(record, path=path).write(study.lake, key)
                    study.lake.move(stages.first, clip.key, key)  # It moves last, so an interrupted move can resume.
                    _remove(stages, study, clip.key)
    return has_moved


def drop_redundant(stages: Stages, study: Study) -> None:
    """Remove the absent clips that are empty or that duplicate another clip, so that none is counted twice."""
    for key in study.copies:
        if study.stamps.record(key) and study.stamps.content(study.inventory.originals[key]):
            remove_clip(stages, study, key)
    if not study.absent:
        return
    twins = defaultdict(list)
    for clip in study.clips.values():
        twins[study.stamps.content(clip.key)].append(clip)
    owners = {file: clip.key for clip in study.clips.values() for file in clip.companions.others}
    for key, record in list(study.absent.items()):
        stored = [name for name in stages if study.stamps.of(name, key)]
        video = None if record.has_video else owners.get(study.folder / "recordings" / record.path)
        joined_its_video = video and all(study.stamps.of(name, video) for name in stored)
        alike = twins[study.stamps.content(key)]
        if not stored or joined_its_video or any(_replaces(stages, study, twin, key) for twin in alike):
            remove_clip(stages, study, key)
            study.forget(key)


def remove_clip(stages: Stages, study: Study, key: str) -> None:
    with study.lock(key):
        _remove(stages, study, key)


def _remove(stages: Stages, study: Study, key: str) -> None:
    for name in (*reversed(stages), UPDATES.name):
        study.lake.remove(name, key)
    study.memos.of(key).forget()


def _replaces(stages: Stages, study: Study, twin: Clip, key: str) -> bool:
    """Whether `twin` is a later copy of the absent clip `key`, and already has all the same tables."""
    made, copied = signature(study.lake.file(stages.first, key)), signature(twin.recording[0])
    if not (made and copied and copied.changed_ns > made.modified_ns):
        return False
    with_path_left_out = (
        name for name in stages if not any("path" in stage.settings(twin) for stage in stages.with_upstream([name]))
    )
    stamps = ((study.stamps.of(name, key), study.stamps.of(name, twin.key)) for name in with_path_left_out)
    return all(not old or not old.fingerprint or old == new for old, new in stamps)
