"""Matching the recordings on disk with the clips stored in the lake."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.study.cache.signatures import Budget, OverBudget
from pose_pipeline.study.cache.stamps import Stamps
from pose_pipeline.study.recordings.discovery import Found, discover, videoless_aliases
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.recordings.lookup import PathLookup
from pose_pipeline.study.recordings.twins import Twins
from pose_pipeline.study.recordings.walk import Listing, walk


class Inventory:
    listing: Listing
    found: dict[str, Found]
    """The recordings under `recordings/`, by key, in order of path."""
    without_video: dict[str, Record]
    """The stored clips that have no video under `recordings/`."""

    def __init__(self, root: Path, stamps: Stamps, budget: Budget | None) -> None:
        self._stamps, self._memos, self._budget = stamps, stamps.memos, budget
        self.listing = walk(root, self._memos.shared.is_pose_file)
        self._stored = {key.rpartition("-")[2]: key for key in stamps.lake.clips(UPDATES.name)}
        folders = self.listing.folders
        with_video = {self.key_of(folder.prefix + video) for folder in folders for video in folder.videos}
        without = (key for key in self._stored.values() if key not in with_video)
        self.without_video = {key: record for key in without if (record := stamps.record(key))}
        archived = defaultdict(list)
        for record in self.without_video.values():
            if record.has_video:
                archived[record.path.removesuffix(record.name)].append(record.name)
        found = discover(folders, archived, self._memos.shared.glance)
        self.found = {self.key_of(each.path): each for each in sorted(found, key=lambda each: each.path)}

    def key_of(self, path: str) -> str:
        """Reuse the stored key with this path's hash, even if its readable part is spelled differently."""
        return self._stored.get(clip_key(path).rpartition("-")[2], clip_key(path))

    @cached_property
    def _twins(self) -> tuple[dict[str, str], dict[str, str]]:
        return Twins(self.found, self._memos, self._budget).find(set(self._stored.values()).__contains__)

    @property
    def originals(self) -> dict[str, str]:
        """By key, the original of each recording that is a copy of another, and adds no poses to it."""
        return self._twins[0]

    @property
    def analysed_again(self) -> dict[str, str]:
        """The same for copies of a video that have other poses."""
        return self._twins[1]

    def lookup(self) -> PathLookup:
        """The paths that `metadata.csv` can mean.

        A recording that only changed folder is listed once, so that its bare name does not become ambiguous.
        """
        namesakes = defaultdict(list)
        for key, each in self.found.items():
            namesakes[each.path.rpartition("/")[2]].append((key, each))

        def content(key: str, found: Found) -> tuple[str, ...]:
            files = [found.video] if found.video else self._pose_files(key)[:1]
            return tuple(self._memos.of(key).digest(file, self._budget) for file in files)

        def has_moved(key: str, name: str) -> bool:
            try:
                return any(content(*each) == self._stamps.content(key)[:1] for each in namesakes[name])
            except OverBudget:  # The video of the same name stays `unchecked` until a run hashes it.
                return True

        gone = [record for key, record in self.without_video.items() if not has_moved(key, record.name)]
        aliases: dict[str, Sequence[str]] = {
            record.path: () if record.has_video else videoless_aliases(record.path) for record in gone
        }
        aliases |= {each.path: each.aliases for each in self.found.values()}
        # A video goes before its copies, and before pose files that were once a clip without it.
        yielding = [self.found[key].path for key in self.originals]
        yielding += [
            record.path for key, record in self.without_video.items() if not record.has_video and key not in self.found
        ]
        return PathLookup(aliases, yielding)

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
