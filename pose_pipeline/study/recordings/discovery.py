"""Sorting the files under `recordings/` into recordings, each with what belongs to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pose_pipeline.study.recordings.companions import Companions, Glancer, Owners, recording_name, stored_name
from pose_pipeline.study.recordings.names import distinct_results, sleap_project, video_name, without_extension
from pose_pipeline.study.recordings.walk import Folder

_USUAL_VIDEOS = (".mp4", ".avi", ".mov", ".mkv")


@dataclass(frozen=True)
class Found:
    path: str
    video: Path | None
    """None for pose files that have no video beside them."""
    companions: Companions
    aliases: tuple[str, ...] = ()
    """Other paths by which metadata.csv may name a videoless recording, such as the missing video's."""
    resembles: str | None = None
    """The path of a video that these pose files may be for. They are a recording only if metadata.csv lists them."""


def discover(folders: Sequence[Folder], archived: Mapping[str, list[str]], glance: Glancer) -> list[Found]:
    """The recordings. The `archived` videos of each folder keep their companions, so no other video gets them."""
    owners = {folder.prefix: Owners([*folder.videos, *archived.get(folder.prefix, ())], glance) for folder in folders}
    unowned = {
        folder.prefix: [file for name in folder.others if not owners[folder.prefix].claim(file := folder.path / name)]
        for folder in folders
    }
    filmed = [folder for folder in folders if folder.videos or archived.get(folder.prefix)]
    around: dict[str, list[Folder]] = defaultdict(list)
    for folder in filmed:
        for prefix in {folder.prefix, (folder.parent or folder).prefix}:
            around[prefix].append(folder)
    for folder in folders:
        files = unowned[folder.prefix]
        if files and not (folder.videos or archived.get(folder.prefix)):
            near = [owners[each.prefix] for each in around[(folder.parent or folder).prefix]]
            files = [file for file in files if not _claimed_from_afar(file, near)]
        unowned[folder.prefix] = files
    found = []
    for folder in folders:
        for video in folder.videos:
            companions = owners[folder.prefix].companions(video)
            found.append(Found(folder.prefix + video, folder.path / video, companions))
            beside = [file for file in companions.alike if file.parent == folder.path]
            found += _videoless(folder, beside, glance, resembles=folder.prefix + video)
        found += _videoless(folder, unowned[folder.prefix], glance)
    return found


def videoless_aliases(path: str) -> tuple[str, ...]:
    """The paths that the missing video of the pose file at `path` may have had."""
    prefix, slash, name = path.rpartition("/")
    return tuple(f"{prefix}{slash}{video_name(name)}{suffix}" for suffix in ("", *_USUAL_VIDEOS))


def _claimed_from_afar(file: Path, near: Sequence[Owners]) -> bool:
    """Tools also save into a folder of their own, inside or beside that of the videos. Only one video may fit."""
    fitting = [(owners, names) for owners in near if (names := owners.stated_by(file))]
    for owners, names in fitting if len(fitting) == 1 else ():
        owners.add_stated(names, file)
    return len(fitting) == 1


def _videoless(folder: Folder, files: Sequence[Path], glance: Glancer, resembles: str | None = None) -> Iterator[Found]:
    stored = {file.name: stored_name(glance(file)) for file in files}
    exported_from = {(sleap_project(name), video_name(name)) for name in stored}
    groups: dict[str, Companions] = defaultdict(Companions)
    for file in files:
        video = without_extension(stored[file.name] or "")
        is_their_project = (without_extension(file.name), video) in exported_from
        groups[video if is_their_project else recording_name(file.name)].add(file)
    stated = Counter(video for own in groups.values() for video in {stored[file.name] for file in own.others})
    for own in groups.values():
        if pose_files := [file for file in own.others if glance(file)]:
            first = folder.prefix + distinct_results(pose_files)[0].name
            # Cameras reuse names, so a stored name stands for a recording only if no other has it.
            videos = [name for file in pose_files if (name := stored[file.name]) and stated[name] == 1]
            named = [alias for file in pose_files for alias in videoless_aliases(folder.prefix + file.name)]
            others = [file.name for file in pose_files] + [each for each in videos if video_name(each) not in groups]
            yield Found(first, None, own, (*named, *(folder.prefix + name for name in others)), resembles)
