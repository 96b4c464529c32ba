"""A cache of values read from files, valid until the files change. Deleting it only costs time."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pose_pipeline.core.files import replacing
from pose_pipeline.study.cache.code import CODE
from pose_pipeline.study.cache.signatures import Budget, Signature, content_digest, signature

if TYPE_CHECKING:
    from pose_pipeline.formats.poses import Glance

MISSING = "missing"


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

    def recall(self, question: str, path: Path, answer: Callable[[Signature], Any], absent: Any, code: str = "") -> Any:
        """Return the file's cached `answer`, or `absent` if the file is missing. New `code` invalidates it."""
        if (now := signature(path)) is None:
            return absent
        key = f"{question} {str(path).removeprefix(self._prefix)}"
        return self.keyed(key, (*now, code), lambda: answer(now), keep=not now.is_recent)

    def keyed(self, key: str, version: Sequence[object], answer: Callable[[], Any], keep: bool = True) -> Any:
        """Return the value cached for this `key` and `version`, or else call `answer` and cache its result."""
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
        return self.glance(path) is not None

    def glance(self, path: Path) -> "Glance | None":
        from pose_pipeline.formats.poses import Glance, glance

        known = self.recall("poses", path, lambda _: glance(path) or (), (), CODE)  # Newer code may read it.
        return Glance(*known) if known else None

    def save(self) -> None:
        if self._unsaved:
            with suppress(OSError), replacing(self._file, durable=False) as partial:  # The study may be read-only.
                partial.write_text(json.dumps(self._entries))
            self._unsaved = False

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)


class Memos:
    """A study's memos. Each is loaded on first use."""

    def __init__(self, folder: Path, study_folder: Path) -> None:
        self._folder, self._study_folder = folder, study_folder
        self._by_name: dict[str, Memo] = {}
        self.shared = self.of("study")
        """The memo for files that belong to no single clip, such as models."""

    def of(self, name: str) -> Memo:
        """Return a clip's memo by its key, or a study-wide memo by its name."""
        if name not in self._by_name:
            self._by_name[name] = Memo(self._folder, name, self._study_folder)
        return self._by_name[name]

    def save(self) -> None:
        for memo in self._by_name.values():
            memo.save()
