"""Which files beside a recording belong to it, going by the names that tools give them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pose_pipeline.study.recordings.lookup import folded

_DEEPLABCUT = r"(?:DLC|DeepCut)[_a-z]"
_NAME_ENDS = re.compile(rf"$|[._\- ]|{_DEEPLABCUT}", re.IGNORECASE)
# `mouse_2.slp`, `mouse.5mg.slp`, `mouse (2).slp` and `mouse_bDLC_resnet50.h5` each name a video that is not `mouse`.
_NAMES_ANOTHER = re.compile(rf"[_\- ]\(?\d|\.(?!\d{{3}}_)\d|[_\- ](?:(?!{_DEEPLABCUT}).)+?(?<![_\- .]){_DEEPLABCUT}")
_TOOL_SUFFIX = re.compile(rf"(?<=.)(?:{_DEEPLABCUT}|_keypoints$|\.(?!\d)).*")
_COPY_MARKS = re.compile(r"(?:_?filtered|(?:\.\d{3}_.*)?\.analysis|\.slp)+$")
_RICHEST_FIRST = (".slp", ".h5", ".nwb")


@dataclass
class Companions:
    labels: list[Path] = field(default_factory=list)
    corrections: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    """All other files. The pose files among them are recognised by their content."""

    def __iter__(self) -> Iterator[Path]:
        return chain(self.labels, self.corrections, self.others)

    def add(self, file: Path, after_name: str) -> None:
        marks = after_name.lower().split(".")[1:-1]
        (self.labels if "labels" in marks else self.corrections if "corrections" in marks else self.others).append(file)


class Owners:
    """The recordings of one folder, by the names that their companions may start with."""

    def __init__(self, recordings: Iterable[str]) -> None:
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for name in recordings:
            for start in {name, name.rpartition(".")[0] or name}:
                self._by_start[folded(start)].append(name)

    def of(self, file_name: str) -> tuple[list[str], str]:
        """The recordings with the longest name that the file starts with, and the rest of the file's name."""
        file_name = unicodedata.normalize("NFC", file_name)
        for end in reversed([boundary.start() for boundary in _NAME_ENDS.finditer(file_name)]):
            start, rest = file_name[:end], file_name[end:]
            if (names := self._by_start.get(folded(start))) and not _NAMES_ANOTHER.match(rest):
                same_case = [name for name in names if unicodedata.normalize("NFC", name).startswith(start)]
                return same_case or names, rest
        return [], file_name


def video_name(pose_file_name: str) -> str:
    """The name, without its extension, of the video that a pose file was made from."""
    return _TOOL_SUFFIX.sub("", pose_file_name)


def distinct_results(pose_files: Iterable[Path]) -> list[Path]:
    """One file for each result, where a tool saved it in several formats or beside a filtered copy."""

    def preference(file: Path) -> tuple[bool, int, str]:
        suffix = file.suffix.lower()
        richness = _RICHEST_FIRST.index(suffix) if suffix in _RICHEST_FIRST else len(_RICHEST_FIRST)
        return file.stem.endswith("filtered"), richness, file.name

    results: dict[str, Path] = {}
    for file in sorted(pose_files, key=preference):
        results.setdefault(_COPY_MARKS.sub("", file.stem), file)
    return sorted(results.values())
