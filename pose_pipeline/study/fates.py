"""What becomes of every file under `recordings/`: whose it is and in what role, or why it is not used."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pose_pipeline.study.clip import Clip
from pose_pipeline.study.own_files import is_misnamed
from pose_pipeline.study.recordings.companions import Companions
from pose_pipeline.study.recordings.discovery import Found
from pose_pipeline.study.recordings.names import distinct_results
from pose_pipeline.study.settings.file import matches
from pose_pipeline.study.study import Study

UNUSED = "not used"
_TABLES = (".csv", ".tsv", ".gz", ".h5", ".hdf5", ".json", ".npy", ".npz", ".mat", ".xlsx", ".xls", ".trc", ".parquet")


class Fate(NamedTuple):
    """What becomes of one file."""

    path: str
    """Its path from `recordings/`."""
    role: str
    """`video`, `poses`, `crop`, `labels`, `corrections` or `not used`."""
    recording: str | None = None
    """The path of the recording that it belongs to, or seems meant for."""
    reason: str | None = None
    """Why it is not used."""
    looks_meant: bool = False
    """Whether it looks meant for the pipeline, although it is not used."""


def notes(study: Study) -> list[str]:
    """Warnings about likely mistakes that do not stop a run."""
    meant = (fate for fate in fates(study, only_doubtful=True) if fate.looks_meant)
    return [*(f"recordings/{fate.path} {_as_clause(fate.reason or '')}" for fate in meant), *study.doubts]


def fates(study: Study, only_doubtful: bool = False) -> list[Fate]:
    """In order of path. `only_doubtful` saves time by leaving out files whose fate is plain."""
    inventory, root = study.inventory, study.folder / "recordings"
    known: dict[Path, Fate] = {}
    # A file can have a claim on several recordings, and its role in one counts before its lack of a role in another.
    for key, found in sorted(inventory.found.items(), key=lambda item: (item[0] in study.clips, bool(item[1].video))):
        clip = study.clips.get(key)
        if only_doubtful and clip and _is_plain(study, clip):
            known |= dict.fromkeys(clip.companions, Fate("", "poses"))
            continue
        for file, role, reason, is_meant in _of_clip(clip) if clip else _of_no_clip(study, key, found):
            if role != UNUSED or file not in known or known[file].role == UNUSED:
                owner = inventory.found[inventory.originals[key]] if key in study.copies else found
                known[file] = Fate(
                    _from(root, file), role, owner.path if clip or found.video else None, reason, is_meant
                )
    listed = [fate for fate in known.values() if fate.path]
    archived = {path.rpartition("/")[0] for key, path in study.paths.items() if key in study.absent}
    for folder in inventory.listing.folders:
        for name in folder.others:
            if folder.path / name not in known:
                reason, is_meant = _of_stray(study, folder.path / name, folder.prefix.rstrip("/") in archived)
                listed.append(Fate(folder.prefix + name, UNUSED, None, reason, is_meant))
    listed += [Fate(path, UNUSED, None, reason) for path, reason in inventory.listing.passed_over.items()]
    listed += [Fate(path, UNUSED, None, reason, True) for path, reason in inventory.listing.unreadable.items()]
    study.memos.save()
    return sorted(listed, key=lambda fate: fate.path)


def _is_plain(study: Study, clip: Clip) -> bool:
    """Whether it has been tracked, and has no second file that could be meant as its poses."""
    tables = [file for file in (*clip.companions.others, *clip.companions.alike) if file.suffix.lower() != ".pickle"]
    return len(tables) <= 1 and not clip.companions.alike and bool(study.stamps.tracks(clip.key))


_Verdict = tuple[Path, str, str | None, bool]


def _of_clip(clip: Clip) -> Iterator[_Verdict]:
    files, detector = clip.companions, clip.settings.detector
    used = [] if detector.from_pixels else clip.pose_files
    roles = {
        "video": [clip.video] if clip.video else [],
        "poses": used,
        "crop": [*clip.crop_files.values()] if used else [],
        "labels": distinct_results(files.labels),
        "corrections": files.corrections,
    }
    role_of = {file: role for role, own in roles.items() for file in own}
    yield from ((file, role, None, False) for file, role in role_of.items())
    for file in (file for file in files if file not in role_of):
        is_meant = False
        if file in files.labels:
            reason = "the same labels are read from another file"
        elif not clip.memo.is_pose_file(file):
            reason = "it is not a pose file in a known format"
            is_meant = not (used or detector.from_pixels) and file.suffix.lower() in _TABLES
        elif detector.from_pixels:
            reason = "pose.yaml names a detector for this recording"
        elif not matches(file.name, detector.files or "*"):
            reason = "it does not match detector.files"
        elif file in files.alike:
            is_meant = True
            reason = (
                f"it may or may not be for {clip.path}. If it is, name it in detector.files; "
                "if it is another recording, give it a row in metadata.csv"
            )
        elif distinct_results([file, *used]) == used:
            reason = f"another form of this result is used: {', '.join(each.name for each in used)}"
        else:
            reason, is_meant = f"the tracker's own file is used, not this table: {used[0].name}", True
        yield file, UNUSED, reason, is_meant


def _of_no_clip(study: Study, key: str, found: Found) -> Iterator[_Verdict]:
    inventory, is_meant = study.inventory, True
    if key in study.copies:
        reason = f"it is a copy of {inventory.found[inventory.originals[key]].path}, which is counted once"
    elif key in inventory.left_behind:
        reason = (
            f"it is the pose file of {inventory.left_behind[key]}: put it beside that video, "
            "with a name that starts with the video's"
        )
    elif study.settings.for_recording(found.path).detector.from_pixels:
        reason, is_meant = "it belongs to no video, and pose.yaml names a detector", False
    else:
        reason = (
            "it belongs to no video: name it after its video, or use it without one "
            f"through a row of metadata.csv with the path {found.aliases[0]} and its `fps`"
        )
    main = found.video or study.folder / "recordings" / found.path
    yield main, UNUSED, reason, is_meant
    yield from ((file, UNUSED, f"it goes with {found.path}", False) for file in found.companions if file != main)


def _of_stray(study: Study, file: Path, beside_archived: bool) -> tuple[str, bool]:
    if is_misnamed(file.name):
        return "it must lie in the study's folder, beside recordings/", True
    (roles := Companions()).add(file)
    if study.memos.shared.is_pose_file(file) or not roles.others:
        return ("its video is archived", False) if beside_archived else ("no recording has its name", True)
    return "it is not a pose file in a known format", False


def _as_clause(reason: str) -> str:
    return reason[3:] if reason.startswith("it ") else f"is not used: {reason}"


def _from(root: Path, file: Path) -> str:
    return file.relative_to(root).as_posix()
