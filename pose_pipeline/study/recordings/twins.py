"""Finding the recordings that are copies of another, so that none is counted twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.study.cache.memo import MISSING, Memos
from pose_pipeline.study.cache.signatures import Budget, OverBudget, signature
from pose_pipeline.study.recordings.discovery import Found
from pose_pipeline.study.recordings.names import distinct_results, without_extension

_SKETCH_FRAMES, _SKETCH_STRIDE, _SKETCH_SIDE = 61, 20, 24
_MOST_GREY_LEVELS = 8
"""Encoding a video again changes no cell of its sketch by more than this."""


class Twins:
    def __init__(self, found: Mapping[str, Found], memos: Memos, budget: Budget | None) -> None:
        self._found, self._memos, self._budget = found, memos, budget
        self._known: dict[str, list[list[str]]] = {}

    def find(self, is_stored: Callable[[str], bool]) -> tuple[dict[str, str], dict[str, str]]:
        """By key, the original of each copy or conversion: first those with no poses of their own, then the others."""

        def seniority(key: str) -> tuple[int, bool, bool, int, str]:
            each = self._found[key]
            is_link = bool(each.video and each.video.is_symlink())
            return -sum(map(bool, self._results(key))), not is_stored(key), is_link, len(each.path), each.path

        repeats: dict[str, str] = {}
        analysed_again: dict[str, str] = {}
        for group, is_same in self._suspects():
            kept: list[str] = []
            for key in sorted((key for key in group if key not in repeats), key=seniority):
                if first := next((each for each in kept if self._adds_nothing(key, each) and is_same(key, each)), None):
                    repeats[key] = first
                    continue
                if self._found[key].video and (first := next((each for each in kept if is_same(key, each)), None)):
                    analysed_again[key] = first
                kept.append(key)
        return {key: repeats.get(first, first) for key, first in repeats.items()}, analysed_again

    def _suspects(self) -> Iterator[tuple[list[str], Callable[[str, str], bool]]]:
        by_sample, by_stem = defaultdict(list), defaultdict(list)
        for key, each in self._found.items():
            with suppress(OSError):
                if (now := signature(each.video or self._pose_files(key)[0])) and now.size:
                    by_sample[now.size, now.sample].append(key)
            if each.video:
                by_stem[without_extension(each.path)].append(key)
        yield from ((keys, self._is_copy) for keys in by_sample.values() if len(keys) > 1)
        yield from ((keys, self._is_conversion) for keys in by_stem.values() if len(keys) > 1)

    def _is_copy(self, one: str, other: str) -> bool:
        first, second = (
            self._digests(key, [video] if (video := self._found[key].video) else []) for key in (one, other)
        )
        return first == second and MISSING not in first

    def _is_conversion(self, one: str, other: str) -> bool:
        first, second = (self._sketch(key) for key in (one, other))
        if not (first and len(first) == len(second)):
            return False
        return abs(first[0] - second[0]) <= 2 and np.abs(np.subtract(first[1:], second[1:])).max() <= _MOST_GREY_LEVELS

    def _adds_nothing(self, key: str, original: str) -> bool:
        return all(not own or own == its for own, its in zip(self._results(key), self._results(original), strict=True))

    def _results(self, key: str) -> list[list[str]]:
        """The content of its pose files, labels and corrections."""
        if key not in self._known:
            files = self._found[key].companions
            roles = self._pose_files(key), files.alike, files.labels, files.corrections
            self._known[key] = [self._digests(key, each) for each in roles]
        return self._known[key]

    def _pose_files(self, key: str) -> list[Path]:
        return distinct_results(filter(self._memos.of(key).is_pose_file, self._found[key].companions.others))

    def _digests(self, key: str, files: list[Path]) -> list[str]:
        try:
            return sorted(self._memos.of(key).digest(file, self._budget) for file in files)
        except OverBudget:  # Until a run has compared them, their samples stand in.
            return sorted(str((now := signature(file)) and (now.size, now.sample)) for file in files)

    def _sketch(self, key: str) -> list[int]:
        video = self._found[key].video
        assert video
        return list(self._memos.of(key).recall("sketch", video, lambda _: _sketch(video), []))


def _sketch(video: Path) -> list[int]:
    """A video's number of frames, and the grey levels of a few of its frames on a coarse grid."""
    import cv2

    from pose_pipeline.formats.video import read_frames

    try:
        frames = [*islice(read_frames(video), 0, _SKETCH_FRAMES, _SKETCH_STRIDE)]
    except UserError:
        return []
    grids = np.array([cv2.resize(each.grey(), (_SKETCH_SIDE,) * 2, interpolation=cv2.INTER_AREA) for each in frames])
    return [frames[0].nominal_count, *grids.ravel().tolist()]
