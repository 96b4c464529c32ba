"""Finding the recordings under `recordings/`, and what lies beside each."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES, numbered_images
from pose_pipeline.study.recordings.companions import Companions, Owners, distinct_results, video_name

_OVERLAY = re.compile(r"_labell?ed$|DLC_.*_full$", re.IGNORECASE)
_USUAL_VIDEOS = (".mp4", ".avi", ".mov", ".mkv")
_NOT_RECORDINGS = frozenset({"labeled-data", "plot-poses", "__MACOSX", "@eaDir", "$RECYCLE.BIN"})


@dataclass(frozen=True)
class Found:
    path: str
    video: Path | None
    """None for pose files that have no video beside them."""
    companions: Companions
    aliases: tuple[str, ...] = ()
    """Other paths by which metadata.csv may name a videoless recording, such as the missing video's."""


@dataclass
class Folder:
    """One folder's entries, sorted into recordings and the rest."""

    path: Path
    prefix: str
    """Its path from `recordings/`, with a slash at the end unless it is empty."""
    videos: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def found(self, archived: Iterable[str], is_pose_file: Callable[[Path], bool]) -> Iterator[Found]:
        """Yield the folder's recordings. `archived` videos keep their companions, so no other video gets them."""
        owners = Owners([*self.videos, *archived])
        companions: dict[str, Companions] = defaultdict(Companions)
        unowned: dict[str, Companions] = defaultdict(Companions)
        for name in self.others:
            videos, rest = owners.of(name)
            for video in videos:
                companions[video].add(self.path / name, rest)
            if not videos:
                start = video_name(name)
                unowned[start].add(self.path / name, name[len(start) :])
        for video in self.videos:
            yield Found(self.prefix + video, self.path / video, companions[video])
        for start, files in unowned.items():
            if pose_files := [file for file in files.others if is_pose_file(file)]:
                names = start, *(start + suffix for suffix in _USUAL_VIDEOS), *(file.name for file in pose_files)
                aliases = tuple(self.prefix + name for name in names)
                yield Found(self.prefix + distinct_results(pose_files)[0].name, None, files, aliases)


def walk(root: Path, is_pose_file: Callable[[Path], bool], notes: list[str]) -> list[Folder]:
    """Every folder under `root`, through links too, but none twice. What cannot be read is added to `notes`."""
    folders: list[Folder] = []
    visited: set[str] = set()

    def visit(folder: Folder, parent: Folder | None) -> None:
        if (real := os.path.realpath(folder.path)) in visited:
            return
        visited.add(real)
        try:
            entries = sorted(os.scandir(folder.path), key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError as error:
            notes.append(f"{folder.path}: cannot be read: {error.strerror}")
            return
        subfolders, suffixes = [], set()
        for entry in entries:
            stem, _, suffix = entry.name.rpartition(".")
            suffix = f".{suffix.lower()}"
            if entry.name.startswith((".", "~$")) or entry.name in _NOT_RECORDINGS:
                continue
            if not entry.name.isascii() and re.search(r"[\ud800-\udfff]", entry.name):
                notes.append(f"{entry.path!a}: left out, because its name is not UTF-8; rename it")
            elif entry.is_dir():
                subfolders.append(entry.name)
            elif entry.is_file():
                suffixes.add(suffix)
                if suffix in VIDEO_SUFFIXES and not _OVERLAY.search(stem):
                    folder.videos.append(entry.name)
                elif suffix not in VIDEO_SUFFIXES and suffix not in IMAGE_SUFFIXES:
                    folder.others.append(entry.name)
        if parent and suffixes == {".json"} and is_pose_file(folder.path):
            parent.others.append(folder.path.name)
        elif parent and suffixes & IMAGE_SUFFIXES and numbered_images(folder.path):
            parent.videos.append(folder.path.name)
        else:
            folders.append(folder)
        for name in subfolders:
            visit(Folder(folder.path / name, f"{folder.prefix}{name}/"), folder)

    visit(Folder(root, ""), None)
    return folders
