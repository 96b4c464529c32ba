"""Which files of a folder belong to which recording, going by their names and by the video that they name inside."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from pose_pipeline.study.recordings.lookup import folded
from pose_pipeline.study.recordings.names import (
    NAME_ENDS,
    names_another_video,
    sleap_project,
    video_name,
    without_extension,
)

if TYPE_CHECKING:
    from pose_pipeline.formats.poses import Glance

Glancer = Callable[[Path], "Glance | None"]
_ROLE = re.compile(r"\.(labels)\.|[._\- ](corrections?)\.", re.IGNORECASE)


@dataclass
class Companions:
    labels: list[Path] = field(default_factory=list)
    corrections: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    """All other files. The pose files among them are recognised by their content."""
    alike: list[Path] = field(default_factory=list)
    """Pose files that have less claim to be the recording's. They are used only if `detector.files` names them."""

    def __iter__(self) -> Iterator[Path]:
        return chain(self.labels, self.corrections, self.others, self.alike)

    def add(self, file: Path) -> None:
        role = _ROLE.search(file.name)
        (self.others if not role else self.labels if role[1] else self.corrections).append(file)


def recording_name(file_name: str) -> str:
    """The name, without its extension, of the video that a pose file, or a file of labels or corrections, is for."""
    return video_name(file_name[: role.start()] + ".csv" if (role := _ROLE.search(file_name)) else file_name)


def stored_name(glance: "Glance | None") -> str | None:
    """The name of the video that a pose file names inside."""
    return PureWindowsPath(glance.video).name if glance and glance.video else None


class Owners:
    """The recordings of one folder, and the files that each has a claim to."""

    def __init__(self, recordings: Iterable[str], glance: Glancer) -> None:
        self._glance = glance
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for name in recordings:
            for start in {name, name.rpartition(".")[0] or name}:
                self._by_start[folded(start)].append(name)
        self._named: dict[str, Companions] = defaultdict(Companions)
        self._stated: dict[str, list[Path]] = defaultdict(list)
        self._similar: dict[str, list[Path]] = defaultdict(list)

    def claim(self, file: Path) -> bool:
        """Give a file of this folder to the recordings that it may be for, and say whether there are any."""
        starts, rest = self._longest_start(file.name)
        # What follows a dot describes the file. What follows another mark may be the rest of a longer name.
        if starts and rest[:1] in ("", ".") and not sleap_project(file.name):
            owners = starts
        else:
            owners = self._called(recording_name(file.name))
        if owners:
            for name in owners:
                self._named[name].add(file)
        elif owners := self.stated_by(file):
            self.add_stated(owners, file)
        elif owners := starts:
            for name in owners:
                (self._similar[name] if self._glance(file) else self._named[name].others).append(file)
        return bool(owners)

    def stated_by(self, file: Path) -> list[str]:
        """The recordings that a pose file names, in its own name or inside."""
        if not (glance := self._glance(file)):
            return []
        return self._called(recording_name(file.name)) or self._called(without_extension(stored_name(glance) or ""))

    def add_stated(self, recordings: Iterable[str], file: Path) -> None:
        for name in recordings:
            self._stated[name].append(file)

    def companions(self, recording: str) -> Companions:
        """Its files. Of the pose files it takes those named after it, or else those that name it inside.

        One whose name only starts alike may be another recording's, so it is taken only where it has no rival.
        """
        own, stated, similar = self._named[recording], self._stated[recording], self._similar[recording]
        if (stated or similar) and not any(map(self._glance, own.others)):
            is_one_result = len({recording_name(file.name) for file in similar}) == 1
            own.others += stated or (similar if is_one_result else [])
        own.alike = [file for file in (*stated, *similar) if file not in own.others]
        return own

    def _called(self, start: str) -> list[str]:
        names, start = self._by_start.get(folded(start), []), unicodedata.normalize("NFC", start)
        return [name for name in names if unicodedata.normalize("NFC", name).startswith(start)] or names

    def _longest_start(self, file_name: str) -> tuple[list[str], str]:
        """The recordings with the longest name that the file starts with, and the rest of the file's name."""
        file_name = unicodedata.normalize("NFC", file_name)
        for end in reversed([boundary.start() for boundary in NAME_ENDS.finditer(file_name)]):
            if (names := self._called(file_name[:end])) and not names_another_video(file_name[end:]):
                return names, file_name[end:]
        return [], file_name
