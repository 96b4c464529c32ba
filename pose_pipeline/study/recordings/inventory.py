"""Matching the recordings on disk with the clips stored in the lake."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.study.cache.signatures import Budget, OverBudget
from pose_pipeline.study.cache.stamps import Stamps
from pose_pipeline.study.recordings.discovery import Found, walk
from pose_pipeline.study.recordings.keys import clip_key


class Inventory:
    found: dict[str, Found]
    """The recordings under `recordings/`, by key, in order of path."""
    without_video: dict[str, Record]
    """The stored clips that have no video under `recordings/`."""
    notes: list[str]
    """A message for each folder or file that could not be read."""

    def __init__(self, root: Path, stamps: Stamps) -> None:
        self._stamps, self._memos = stamps, stamps.memos
        self.notes = []
        is_pose_file = self._memos.shared.is_pose_file
        folders = walk(root, is_pose_file, self.notes)
        stored = {key.rpartition("-")[2]: key for key in stamps.lake.clips(UPDATES.name)}

        def key_of(path: str) -> str:
            """Reuse the stored key with this path's hash, even if its readable part is spelled differently."""
            return stored.get(clip_key(path).rpartition("-")[2], clip_key(path))

        with_video = {key_of(folder.prefix + video) for folder in folders for video in folder.videos}
        without = (key for key in stored.values() if key not in with_video)
        self.without_video = {key: record for key in without if (record := stamps.record(key))}
        archived = defaultdict(list)
        for record in self.without_video.values():
            if record.has_video:
                archived[record.path.removesuffix(record.name)].append(record.name)
        found = [each for folder in folders for each in folder.found(archived[folder.prefix], is_pose_file)]
        self.found = {key_of(each.path): each for each in sorted(found, key=lambda each: each.path)}

    def aliases(self, budget: Budget | None) -> dict[str, Sequence[str]]:
        """The paths that `metadata.csv` can mean, each with its other names.

        A recording that only changed folder is listed once, so that its bare name does not become ambiguous.
        """
        namesakes = defaultdict(list)
        for key, each in self.found.items():
            if each.video:
                namesakes[each.video.name].append((key, each.video))

        def has_moved(key: str, name: str) -> bool:
            try:
                digests = (self._memos.of(other).digest(video, budget) for other, video in namesakes[name])
                return any((digest,) == self._stamps.content(key) for digest in digests)
            except OverBudget:  # The video of the same name stays `unchecked` until a run hashes it.
                return True

        gone = [record.path for key, record in self.without_video.items() if not has_moved(key, record.name)]
        return dict.fromkeys(gone, ()) | {each.path: each.aliases for each in self.found.values()}

    @cached_property
    def left_behind(self) -> dict[str, str]:
        """Map each pose file whose video was renamed or archived, by key, to the clip that already holds it."""
        counted: dict[str, str] = {}
        for key in self._stamps.lake.clips("detections"):
            record, stamp = self._stamps.record(key), self._stamps.of("detections", key)
            if record and record.has_video and stamp and stamp.fingerprint and not self._pose_files(key):
                counted |= dict.fromkeys(stamp.recipe["files"].get("pose files", ()), record.path)
        alone = (key for key, each in self.found.items() if counted and not each.video)
        digests = ((key, self._memos.of(key).digest(file)) for key in alone for file in self._pose_files(key))
        return {key: counted[digest] for key, digest in digests if digest in counted}

    def _pose_files(self, key: str) -> list[Path]:
        beside = self.found[key].companions.others if key in self.found else []
        return list(filter(self._memos.of(key).is_pose_file, beside))
