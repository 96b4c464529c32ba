"""A study folder, as it is at one moment."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.store import Lake, Stamp
from pose_pipeline.lake.views import View
from pose_pipeline.pipeline.clip import Clip, clip_key
from pose_pipeline.pipeline.freshness.memo import Memo
from pose_pipeline.pipeline.freshness.record import UPDATES, Record
from pose_pipeline.pipeline.recordings.companions import Companions
from pose_pipeline.pipeline.recordings.discovery import Found, walk
from pose_pipeline.pipeline.recordings.metadata import Metadata, read_metadata
from pose_pipeline.pipeline.settings.file import SettingsFile, matches
from pose_pipeline.pipeline.views.metadata import metadata_doubts
from pose_pipeline.pipeline.views.sql_files import sql_views

WITNESS = "frames"
"""The table whose stamp says which recording a clip was made from."""


class Study:
    """Settings, metadata and the list of recordings are read once, on first use. Open it again to see changes."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).resolve()
        if not any((self.folder / name).exists() for name in ("pose.yaml", "recordings", "lake")):
            raise UserError(
                f"{self.folder} is not a study: make one with `pose-pipeline init`, or name one with --study"
            )
        self.lake = Lake(self.folder / "lake")
        self.state_folder = self.folder / ".pose-pipeline"
        self._memos: dict[str, Memo] = {}
        self._walk_notes: list[str] = []

    @cached_property
    def settings(self) -> SettingsFile:
        return SettingsFile(self.folder / "pose.yaml")

    @cached_property
    def metadata(self) -> Metadata:
        if not (file := self.folder / "metadata.csv").exists():
            return Metadata()
        gone = {each.path: () for key, each in self._records_without_video.items() if not self._has_namesake(key)}
        found = {each.path: each.aliases for each in self._found.values()}
        return read_metadata(file, gone | found)

    @cached_property
    def sql(self) -> dict[str, View]:
        return sql_views(self.folder)

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """The recordings that are here, by key, in order of path."""
        clips = {}
        for key, found in self._found.items():
            settings, metadata = self.settings.for_recording(found.path), self.metadata.of(found.path)
            stands_alone = (metadata.fps or settings.video.fps) and not settings.detector.from_pixels
            if found.video or (stands_alone and key not in self._left_behind):
                files = self.folder, found.video, found.companions, self.memo(key), self.sql
                clips[key] = Clip(key, found.path, settings, metadata, *files)
        return clips

    @cached_property
    def absent(self) -> dict[str, Record]:
        """The clips in the lake whose recordings are gone."""
        return {key: record for key, record in self._records_without_video.items() if key not in self.clips}

    def clip(self, key: str) -> Clip:
        """The clip with this key, whether its recording is here or gone."""
        if key in self.clips:
            return self.clips[key]
        if key not in self.absent:
            raise UserError(f"no recording in {self.folder} has the key {key!r}")
        path = self.absent[key].path
        files = self.folder, None, Companions(), self.memo(key), self.sql
        return Clip(key, path, self.settings.for_recording(path), self.metadata.of(path), *files, is_gone=True)

    @property
    def paths(self) -> dict[str, str]:
        """Every clip's path by its key, whether its recording is here or gone."""
        return {key: each.path for group in (self.clips, self.absent) for key, each in group.items()}

    @property
    def all_clips(self) -> list[Clip]:
        """Every clip, whether its recording is here or gone."""
        return [self.clip(key) for key in self.paths]

    @property
    def notes(self) -> list[str]:
        """What looks like a mistake, but stops nothing."""
        paths = self.paths.values()
        videoless = [
            f"recordings/{found.path} is the pose file of {self._left_behind[key]}: put it beside that video, "
            "with a name that starts with the video's"
            if key in self._left_behind
            else f"recordings/{found.path} belongs to no video: name it after its video, or use it without one "
            f"through a row of metadata.csv with the path {found.aliases[0]} and its `fps`"
            for key, found in self._found.items()
            if key not in self.clips and not self.settings.for_recording(found.path).detector.from_pixels
        ]
        unmatched = [
            f"{self.settings.path}: recordings: {pattern!r} matches no recording"
            for pattern in self.settings.study.recordings
            if not any(matches(path, pattern) for path in paths)
        ]
        doubts = metadata_doubts(self.metadata, self.paths, self.lake)
        return [*self._walk_notes, *self.metadata.notes, *doubts, *videoless, *unmatched]

    def keys_of(self, name: str) -> list[str]:
        """The clips that a user means by a key, a recording's path, a folder or a pattern."""
        pattern = name.removeprefix("recordings/")
        keys = [key for key, path in self.paths.items() if name in (key, path) or matches(path, pattern)]
        if not keys:
            raise UserError(f"no clip has the key or path {name!r}; `pose-pipeline status` lists them")
        return keys

    def stamp(self, table: str, key: str) -> Stamp | None:
        """The stored table's stamp, without its facts; None if there is no such file."""
        if (identity := self.lake.identity(table, key)) is None:
            return None

        def read() -> Any:
            try:
                stamp = self.lake.open(table, key).stamp
            except (pa.ArrowInvalid, OSError):  # Damaged from outside, so it is made again.
                return None, {}
            return stamp.fingerprint, stamp.recipe

        return Stamp(*self.memo(key).keyed(table, identity, read))

    def content(self, key: str) -> tuple[str, ...]:
        """The digests of the recording that the clip's tables were made from; empty if it has none."""
        stamp = self.stamp(WITNESS, key)
        return tuple(stamp.recipe["files"]["recording"]) if stamp and stamp.fingerprint else ()

    def record(self, key: str) -> Record | None:
        stamp = self.stamp(UPDATES.name, key)
        return Record(**stamp.recipe) if stamp and stamp.recipe else None

    def lock(self, key: str) -> FileLock:
        """Held while a clip's tables are written, moved or removed. The system frees it if its holder is killed."""
        return FileLock(self.state_folder / "locks" / f"{key}.lock")

    def memo(self, key: str = "study") -> Memo:
        """A clip's memo; by default, the one for files that belong to no one clip."""
        if key not in self._memos:
            self._memos[key] = Memo(self.state_folder / "memos" / f"{key}.json", self.folder)
        return self._memos[key]

    def save_memos(self) -> None:
        for memo in self._memos.values():
            memo.save()

    def _has_namesake(self, key: str) -> bool:
        """Whether an absent recording has only changed folder, so that its bare name is still not ambiguous."""
        namesakes = self._videos_by_name.get(self._records_without_video[key].path.rpartition("/")[2], ())
        return any((self.memo(other).digest(video),) == self.content(key) for other, video in namesakes)

    @cached_property
    def _videos_by_name(self) -> dict[str, list[tuple[str, Path]]]:
        videos = defaultdict(list)
        for key, found in self._found.items():
            if found.video:
                videos[found.video.name].append((key, found.video))
        return videos

    @cached_property
    def _left_behind(self) -> dict[str, str]:
        """Pose files whose video was renamed or archived without them, by key, and the path of the clip they are in."""
        counted: dict[str, str] = {}
        for key in self.lake.clips("detections"):
            record, stamp, found = self.record(key), self.stamp("detections", key), self._found.get(key)
            if record and record.has_video and stamp and stamp.fingerprint and not (found and self._pose_files(key)):
                counted |= dict.fromkeys(stamp.recipe["files"].get("pose files", ()), record.path)
        alone = (key for key, found in self._found.items() if counted and not found.video)
        digests = ((key, self.memo(key).digest(file)) for key in alone for file in self._pose_files(key))
        return {key: counted[digest] for key, digest in digests if digest in counted}

    def _pose_files(self, key: str) -> list[Path]:
        return [file for file in self._found[key].companions.others if self.memo(key).is_pose_file(file)]

    @property
    def _found(self) -> dict[str, Found]:
        return self._discovered[0]

    @property
    def _records_without_video(self) -> dict[str, Record]:
        return self._discovered[1]

    @cached_property
    def _discovered(self) -> tuple[dict[str, Found], dict[str, Record]]:
        is_pose_file = self.memo().is_pose_file
        folders = walk(self.folder / "recordings", is_pose_file, self._walk_notes)
        with_video = {clip_key(folder.prefix + video) for folder in folders for video in folder.videos}
        without = (key for key in self.lake.clips(UPDATES.name) if key not in with_video)
        records = {key: record for key in without if (record := self.record(key))}
        archived = defaultdict(list)
        for record in records.values():
            if record.has_video:
                name = record.path.rpartition("/")[2]
                archived[record.path.removesuffix(name)].append(name)
        found = [each for folder in folders for each in folder.found(archived[folder.prefix], is_pose_file)]
        return {clip_key(each.path): each for each in sorted(found, key=lambda each: each.path)}, records
