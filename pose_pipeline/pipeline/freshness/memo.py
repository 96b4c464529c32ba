"""What was learned by reading files, kept until they change. It is only a cache: losing it costs time alone."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR
from typing import Any, NamedTuple

from pose_pipeline.core.files import replacing

MISSING = "missing"
COARSEST_CLOCK_NS = 2 * 10**9


class Signature(NamedTuple):
    """Changes whenever a file does. `changed_ns` is there because copying tools set the modified time back."""

    size: int
    modified_ns: int
    changed_ns: int

    @property
    def age_s(self) -> float:
        now = time.time_ns()
        return (now - max(self.changed_ns, self.modified_ns if self.modified_ns <= now else 0)) / 1e9

    @property
    def is_recent(self) -> bool:
        """Whether it was written within one tick of the file system's clock, and could change again unseen."""
        tick_ns = COARSEST_CLOCK_NS if self.modified_ns % 10**7 == 0 else 2 * 10**7
        return abs(self.age_s) * 1e9 <= tick_ns


def signature(path: Path) -> Signature | None:
    """Of a file, or of a folder's files together; None if it is not there."""
    try:
        own = path.stat()
        parts = [file.stat() for file in _files_in(path)] if S_ISDIR(own.st_mode) else []
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Signature(
        sum(part.st_size for part in parts) if parts else own.st_size,
        max(part.st_mtime_ns for part in (own, *parts)),
        max(part.st_ctime_ns for part in (own, *parts)),
    )


def fingerprint(facts: object) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


def content_digest(path: Path) -> str:
    if path.is_dir():
        listing = "".join(file.name + content_digest(file) for file in _files_in(path))
        return hashlib.sha256(os.fsencode(listing)).hexdigest()[:32]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())


class OverBudget(Exception):
    """A file would have to be hashed, and the caller has no time for it."""


class Budget:
    """How much hashing a caller that must answer quickly can afford."""

    LARGEST_BYTES = 128 * 2**20

    def __init__(self, seconds: float) -> None:
        self._seconds_left = seconds

    def digest(self, path: Path, size: int) -> str:
        if size > self.LARGEST_BYTES or self._seconds_left <= 0:
            raise OverBudget(path)
        started = time.monotonic()
        digest = content_digest(path)
        self._seconds_left -= time.monotonic() - started
        return digest


class Memo:
    """A small JSON file. Each clip has its own, so workers on other machines share it without locks."""

    def __init__(self, folder: Path, name: str, study_folder: Path) -> None:
        self._folder, self._name = folder, name
        self._prefix = str(study_folder)
        self._unsaved = False

    @property
    def _file(self) -> Path:
        return self._folder / f"{self._name}.json"

    @cached_property
    def _entries(self) -> dict[str, list[Any]]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError):
            return {}

    def recall(self, question: str, path: Path, answer: Callable[[Signature], Any], absent: Any = None) -> Any:
        """`answer` for the file as it is now, or `absent` if it is not there."""
        if (now := signature(path)) is None:
            return absent
        key = f"{question} {str(path).removeprefix(self._prefix)}"
        return self.keyed(key, now, lambda: answer(now), keep=not now.is_recent)

    def keyed(self, key: str, version: tuple[int, ...], answer: Callable[[], Any], keep: bool = True) -> Any:
        """The `answer` that was given for this `version` of the thing called `key`, or else a new one."""
        if (value := self.get(key, version)) is None:
            value = answer()
            if keep:
                self.put(key, version, value)
        return value

    def get(self, key: str, version: Sequence[object]) -> Any:
        remembered = self._entries.get(key)
        return remembered[1] if remembered and remembered[0] == list(version) else None

    def put(self, key: str, version: Sequence[object], value: Any) -> None:
        self._entries[key] = [list(version), value]
        self._unsaved = True

    def digest(self, path: Path, budget: Budget | None = None) -> str:
        def read(now: Signature) -> str:
            return budget.digest(path, now.size) if budget else content_digest(path)

        try:
            return str(self.recall("digest", path, read, MISSING))
        except OSError:  # The stage that reads it will fail with the cause.
            return MISSING

    def is_pose_file(self, path: Path) -> bool:
        from pose_pipeline.formats.poses import is_pose_file

        return bool(self.recall("poses", path, lambda _: is_pose_file(path), False))

    def save(self) -> None:
        if self._unsaved:
            with suppress(OSError), replacing(self._file, durable=False) as partial:  # The study may be read-only.
                partial.write_text(json.dumps(self._entries))
            self._unsaved = False

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)


class Memos:
    """A study's memos, each read when it is first asked something."""

    def __init__(self, folder: Path, study_folder: Path) -> None:
        self._folder, self._study_folder = folder, study_folder
        self._by_name: dict[str, Memo] = {}
        self.shared = self.of("study")
        """For the files that belong to no one clip."""

    def of(self, name: str) -> Memo:
        """A clip's memo, by its key; or the study's on some subject."""
        if name not in self._by_name:
            self._by_name[name] = Memo(self._folder, name, self._study_folder)
        return self._by_name[name]

    def save(self) -> None:
        for memo in self._by_name.values():
            memo.save()
