"""Detecting changes to files: quickly by their size and timestamps, or reliably by hashing their content."""

import hashlib
import json
import os
import time
import zlib
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

COARSEST_CLOCK_NS = 2 * 10**9
_SAMPLE_BYTES = 2**12


class Signature(NamedTuple):
    """Changes whenever a file does. `changed_ns` is there because copying tools set the modified time back.

    On Windows and on FAT drives that is the time of creation, so a `sample` of the content is there too.
    """

    size: int
    modified_ns: int
    changed_ns: int
    sample: int = 0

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
    """Return the signature of a file, or of all a folder's files; None if the path does not exist."""
    try:
        own = path.stat()
        files = _files_in(path) if S_ISDIR(own.st_mode) else []
        parts = [file.stat() for file in files]
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Signature(
        sum(part.st_size for part in parts) if parts else own.st_size,
        max(part.st_mtime_ns for part in (own, *parts)),
        max(part.st_ctime_ns for part in (own, *parts)),
        _sample(files[len(files) // 2], parts[len(files) // 2].st_size) if files else _sample(path, own.st_size),
    )


def _sample(path: Path, size: int) -> int:
    """A checksum of the start, middle and end of a file; 0 if it cannot be read."""
    checksum = 0
    try:
        with path.open("rb", buffering=0) as file:
            for start in sorted({0, max(size - _SAMPLE_BYTES, 0) // 2, max(size - _SAMPLE_BYTES, 0)}):
                file.seek(start)
                checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    except OSError:
        return 0
    return checksum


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
