"""A study folder, as it is at one moment."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.dependencies import dependencies
from pose_pipeline.lake.record import UPDATES, Record
from pose_pipeline.lake.store import Lake
from pose_pipeline.lake.views import View
from pose_pipeline.study.cache.code import CODE
from pose_pipeline.study.cache.memo import Memos
from pose_pipeline.study.cache.signatures import Budget, fingerprint
from pose_pipeline.study.cache.stamps import Stamps
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.own_files import METADATA, SETTINGS, misnamed_files, own_file
from pose_pipeline.study.recordings.companions import Companions
from pose_pipeline.study.recordings.inventory import Inventory
from pose_pipeline.study.recordings.keys import is_set_aside
from pose_pipeline.study.recordings.lookup import PathLookup
from pose_pipeline.study.recordings.metadata import Metadata, metadata_doubts, read_metadata
from pose_pipeline.study.settings.file import SettingsFile, matches
from pose_pipeline.study.sql_files import sql_views

ClipNames = Iterable[Path | str] | Path | str | None


class Study:
    """Settings, metadata and the list of recordings are read once, on first use. Open it again to see changes."""

    def __init__(self, folder: Path | str, budget: Budget | None = None) -> None:
        """A caller that only schedules work gives a hashing `budget`, and workers hash the remaining files."""
        self.folder = Path(folder).expanduser().resolve()
        if not any((self.folder / name).exists() for name in (*SETTINGS, "recordings", "lake")):
            raise UserError(
                f"{self.folder} is not a study: make one with `pose-pipeline init`, or name one with --study"
            )
        self.budget = budget
        self.lake = Lake(self.folder / "lake")
        self.state_folder = self.folder / ".pose-pipeline"
        self.memos = Memos(self.state_folder / "memos", self.folder)
        self.stamps = Stamps(self.lake, self.memos)

    @cached_property
    def settings(self) -> SettingsFile:
        return SettingsFile(own_file(self.folder, SETTINGS))

    @cached_property
    def metadata(self) -> Metadata:
        file = own_file(self.folder, METADATA)
        return read_metadata(file, self.inventory.lookup()) if file.exists() else Metadata()

    @cached_property
    def sql(self) -> dict[str, View]:
        def parse(view: View) -> list[list[str]]:
            """The answer is remembered, since `status` would otherwise import DuckDB only for this."""
            version = [CODE, fingerprint(view.sql)]
            return self.memos.shared.keyed(f"uses {view.name}", version, lambda: dependencies(view.sql))

        return sql_views(self.folder, parse)

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """The recordings that are here, by key, in order of path."""
        clips = {}
        for key, found in self.inventory.found.items():
            clip = self._clip(key, found.path, found.video, found.companions)
            stands_alone = (clip.metadata.fps or clip.settings.video.fps) and not clip.settings.detector.from_pixels
            is_claimed = found.resembles and found.path not in self.metadata.recordings
            if key not in self.copies and (
                found.video or (stands_alone and not is_claimed and key not in self.inventory.left_behind)
            ):
                clips[key] = clip
        return clips

    @cached_property
    def copies(self) -> set[str]:
        """The keys of the recordings that would only repeat another. A copy with its own arena or span does not."""
        return {key for key, first in self.inventory.originals.items() if self._is_set_like(key, first)}

    def _is_set_like(self, key: str, original: str) -> bool:
        paths = self.inventory.found[key].path, self.inventory.found[original].path
        own, its = map(self.metadata.of, paths)
        is_same_span = paths[0] not in self.metadata.recordings or (own.start_s, own.end_s) == (its.start_s, its.end_s)
        return is_same_span and self.settings.for_recording(paths[0]) == self.settings.for_recording(paths[1])

    @cached_property
    def absent(self) -> dict[str, Record]:
        """The clips in the lake whose recordings are gone."""
        gone = self.inventory.without_video.items()
        return {key: record for key, record in gone if key not in self.clips and key not in self.copies}

    @cached_property
    def paths(self) -> dict[str, str]:
        """Every clip's path by its key, whether its recording is here or gone."""
        return {key: each.path for group in (self.clips, self.absent) for key, each in group.items()}

    def forget(self, key: str) -> None:
        """Drop an absent clip, whose tables have been moved or removed."""
        del self.absent[key]
        self.paths = {other: path for other, path in self.paths.items() if other != key}

    def clip(self, key: str) -> Clip:
        """The clip with this key, whether its recording is here or gone."""
        if key in self.clips:
            return self.clips[key]
        if key not in self.absent:
            raise UserError(f"no recording in {self.folder} has the key {key!r}")
        return self._clip(key, self.absent[key].path, None, Companions(), is_gone=True)

    @property
    def all_clips(self) -> list[Clip]:
        """Every clip, whether its recording is here or gone."""
        return [self.clip(key) for key in self.paths]

    def keys_of(self, name: Path | str) -> list[str]:
        """The clips that a user means by a key, a recording's path or name, a folder or a pattern."""
        if isinstance(name, Path):
            whole = name.expanduser().absolute()
            name = (whole if whole.is_relative_to(self.folder / "recordings") else name).as_posix()
        pattern = name.removeprefix("./").removeprefix(f"{self.folder}/")
        pattern = "*" if pattern.rstrip("/") == "recordings" else pattern.removeprefix("recordings/")
        keys = [key for key, path in self.paths.items() if name in (key, path) or matches(path, pattern)]
        if not keys:
            meant = PathLookup(dict.fromkeys(self.paths.values(), ())).path_of(name)
            keys = [key for key, path in self.paths.items() if path == meant]
        if not keys:
            raise UserError(f"no clip has the key or path {name!r}; `pose-pipeline status` lists them")
        return keys

    def chosen(self, names: ClipNames) -> list[str]:
        """The keys of the clips that any of `names` means, in the study's order. None means all."""
        if names is None:
            return list(self.paths)
        meant = {key for name in ([names] if isinstance(names, Path | str) else names) for key in self.keys_of(name)}
        return [key for key in self.paths if key in meant]

    def filmed(self, names: ClipNames) -> list[Clip]:
        """The `chosen` clips whose video is here."""
        return [clip for clip in map(self.clip, self.chosen(names)) if clip.video]

    @property
    def doubts(self) -> list[str]:
        """Warnings about likely mistakes in the settings and the metadata, which do not stop a run."""
        unmatched = [
            f"{self.settings.path}: recordings: {pattern!r} matches no recording"
            for pattern in self.settings.study.recordings
            if not any(matches(path, pattern) for path in self.paths.values())
        ]
        keys = {path: key for key, path in self.paths.items()}
        doubts = [*metadata_doubts(self.metadata, lambda path: self.stamps.tracks(keys[path]) if path in keys else [])]
        undescribed = [
            f"{record.path} holds the tables of an archived recording, whose path a new one has taken. "
            "Give it a row of its own in the metadata, or `prune` it"
            for record in self.absent.values()
            if is_set_aside(record.path) and record.path not in self.metadata.recordings
        ]
        twice = [
            f"{self.paths[key]} is the same video as {self.paths[first]}, with other poses. Both are counted"
            for key, first in self.inventory.analysed_again.items()
            if key in self.paths and first in self.paths and self._is_set_like(key, first)
        ]
        self.memos.save()
        return [*misnamed_files(self.folder), *self.metadata.notes, *doubts, *undescribed, *twice, *unmatched]

    def lock(self, key: str) -> FileLock:
        """Held while a clip's tables are written, moved or removed. The system frees it if its holder is killed."""
        return FileLock(self.state_folder / "locks" / f"{key}.lock")

    @contextmanager
    def reading(self, key: str) -> Iterator[None]:
        """Keep the clip's tables as they are meanwhile. In a read-only study, where no lock can be made, check that."""
        with ExitStack() as held:
            with suppress(OSError):
                held.enter_context(self.lock(key))
            before = self.lake.identity(UPDATES.name, key)
            yield
            if before != self.lake.identity(UPDATES.name, key):
                raise UserError(f"{self.paths[key]}: its tables changed while they were being read; try again")

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.folder / "recordings", self.stamps, self.budget)

    def _clip(self, key: str, path: str, video: Path | None, companions: Companions, is_gone: bool = False) -> Clip:
        settings, metadata, memo = self.settings.for_recording(path), self.metadata.of(path), self.memos.of(key)
        if is_gone and is_set_aside(path) and (frames := self.stamps.of("frames", key)) and frames.recipe:
            # Its row now describes the recording that took its path, so it keeps the rate and span that it had.
            metadata = replace(
                metadata, **{n: v for n, v in frames.recipe["settings"].items() if not getattr(metadata, n)}
            )
        return Clip(key, path, settings, metadata, self.folder, video, companions, memo, self.sql, is_gone)
