"""Clips whose recordings have gone: following those that only moved, and removing tables on request."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.freshness.record import UPDATES
from pose_pipeline.pipeline.freshness.signatures import signature
from pose_pipeline.pipeline.freshness.stamps import WITNESS
from pose_pipeline.pipeline.graph import STAGES, with_upstream
from pose_pipeline.pipeline.study import Study


def moves(study: Study, clips: Iterable[Clip]) -> dict[str, str]:
    """For each of `clips` that has no tables yet, the key of an absent clip with the same content, if there is one."""
    absent = _absent_by_content(study)
    found = {}
    for clip in clips if absent else ():
        if clip.is_gone or study.stamps.of(WITNESS, clip.key):
            continue
        if same := absent.get(tuple(map(clip.memo.digest, clip.recording))):
            name = clip.path.rpartition("/")[2]
            same.sort(key=lambda key: study.absent[key].name == name)
            found[clip.key] = same.pop()
    return found


def as_moved(keys: Iterable[str], moved: Mapping[str, str]) -> list[str]:
    """`keys`, with the new one in place of each that is among the `moves`."""
    new_keys = {old: new for new, old in moved.items()}
    return list(dict.fromkeys(new_keys.get(key, key) for key in keys))


def follow_moves(study: Study, clips: Iterable[Clip]) -> None:
    """Hand the tables of moved or renamed recordings to their new keys."""
    for new, old in moves(study, clips).items():
        with study.lock(min(old, new)), study.lock(max(old, new)):
            if study.stamps.of(WITNESS, old) and not study.stamps.of(WITNESS, new):
                for name in sorted(STAGES, key=lambda name: name == WITNESS):  # Last, so a cut-off move resumes.
                    study.lake.move(name, old, new)
                _remove(study, old)
        study.forget(old)


def drop_redundant(study: Study) -> None:
    """Remove the absent clips that hold nothing of their own, and would else be counted twice."""
    if not study.absent:
        return
    twins = defaultdict(list)
    for clip in study.clips.values():
        twins[study.stamps.content(clip.key)].append(clip)
    complete = (clip for clip in study.clips.values() if study.stamps.of("poses", clip.key))
    companions = {file for clip in complete for file in clip.companions.others}
    for key, record in list(study.absent.items()):
        is_empty = not any(study.stamps.of(name, key) for name in STAGES)
        joined_its_video = not record.has_video and study.folder / "recordings" / record.path in companions
        alike = twins[study.stamps.content(key)]
        if is_empty or joined_its_video or any(_replaces(study, twin, key) for twin in alike):
            remove_clip(study, key)
            study.forget(key)


def remove_clip(study: Study, key: str) -> None:
    with study.lock(key):
        _remove(study, key)


def _remove(study: Study, key: str) -> None:
    for name in (*reversed(STAGES), UPDATES.name):
        study.lake.remove(name, key)
    study.memos.of(key).forget()


def _replaces(study: Study, twin: Clip, key: str) -> bool:
    """Whether `twin` is the recording moved in two steps: copied after `key` was made, and with all the same tables."""
    made, copied = signature(study.lake.file(WITNESS, key)), signature(twin.recording[0])
    if not (made and copied and copied.changed_ns > made.modified_ns):
        return False
    with_path_left_out = (name for name in STAGES if "clips" not in {stage.name for stage in with_upstream([name])})
    stamps = ((study.stamps.of(name, key), study.stamps.of(name, twin.key)) for name in with_path_left_out)
    return all(not old or not old.fingerprint or old == new for old, new in stamps)


def _absent_by_content(study: Study) -> dict[tuple[str, ...], list[str]]:
    absent = defaultdict(list)
    for key in study.absent:
        if content := study.stamps.content(key):
            absent[content].append(key)
    return absent
