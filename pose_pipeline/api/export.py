"""A study's `poses` as files for other tools."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pose_pipeline.api.final_poses import current_poses
from pose_pipeline.api.outputs import check_outside_inputs
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import replacing
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.formats.export.clip import ClipPoses
from pose_pipeline.study.study import ClipNames, Study


class Writer(NamedTuple):
    suffix: str
    module: str
    """In `formats.export`; it is imported when needed."""
    function: str
    file_per_track: bool = False


WRITERS = {
    "csv": Writer(".poses.csv", "tables", "write_plain_csv"),
    "deeplabcut": Writer("DLC_pose-pipeline.csv", "tables", "write_deeplabcut_csv"),
    "sleap": Writer(".poses.slp", "sleap", "write_slp"),
    "nwb": Writer(".nwb", "nwb", "write_nwb", file_per_track=True),
    "coco": Writer(".coco.json", "coco", "write_coco"),
}


@dataclass(frozen=True)
class ExportResult:
    """What an export wrote.

    Attributes
    ----------
    files : dict of str to list of Path
        The files of each clip, by its path from `recordings/`.
    failed : dict of str to str
        Why each other clip was left out.
    """

    files: dict[str, list[Path]]
    failed: dict[str, str]


def export(
    study: Path | str = ".",
    clips: ClipNames = None,
    *,
    format: str = "csv",
    out: Path | str | None = None,
    overwrite: bool = False,
    check: bool = True,
    progress: Progress = silent,
) -> ExportResult:
    """Write each clip's final poses as files for another tool, in the layout of `recordings/`.

    Parameters
    ----------
    study : path
        The study's folder.
    clips : str, path or list of them, optional
        Keys, paths, folders or patterns. By default, every clip.
    format : str
        `csv`, `deeplabcut`, `sleap`, `nwb` or `coco`.
    out : path, optional
        The folder to write in. By default, `exports/` in the study.
    overwrite : bool
        Whether to replace files that were changed or put there by hand.
    check : bool
        Whether to raise `UserError` if a clip was left out, as one with stale poses is. The others are written first.
    progress : callable, optional
        Called with an activity, how much of it is done, and its total.

    Returns
    -------
    ExportResult

    Examples
    --------
    >>> import pose_pipeline
    >>> written = pose_pipeline.export("maze", format="sleap")
    >>> [file.name for file in written.files["day 2/b.mp4"]]
    ['b.poses.slp']
    """
    if format not in WRITERS:
        raise UserError(f"there is no format {format!r}; choose one of {', '.join(WRITERS)}")
    opened, result = Study(study), ExportResult({}, {})
    if not opened.paths:
        raise UserError(f"{opened.folder} has no recordings to export")
    keys = opened.chosen(clips)
    writer = _Exporter(opened, format, Path(out or opened.folder / "exports").expanduser(), overwrite)
    for done, key in enumerate(keys):
        progress("Exporting", done, len(keys))
        try:
            result.files[opened.paths[key]] = writer.write_clip(key)
        except UserError as error:
            path = opened.paths[key]
            result.failed[path] = f"{path}: {error}" if str(error).startswith("the metadata") else str(error)
    if check and result.failed:
        raise UserError("\n".join(result.failed.values()))
    return result


@dataclass
class _Exporter:
    """Replaces only files that it wrote and that are unchanged, as an export may hold hours of proofreading."""

    study: Study
    format: str
    folder: Path
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_outside_inputs(self.study, self.folder, "exports")

    def write_clip(self, key: str) -> list[Path]:
        """The files written for one clip."""
        writer = WRITERS[self.format]
        write = getattr(import_module(f"pose_pipeline.formats.export.{writer.module}"), writer.function)
        with self.study.reading(key):  # Its tables are then all of one run.
            clip = current_poses(self.study, key)
            parts = _by_track(clip) if writer.file_per_track else {"": clip}
            files = {f"{self._stems[key]}{part}{writer.suffix}": poses for part, poses in parts.items()}
            record = self.folder / ".exported" / f"{key}.{self.format}.json"
            written = json.loads(record.read_bytes()) if record.is_file() else {}
            ours = {name for name, mark in written.items() if self._mark(name) == mark}
            for name in files.keys() - ours:
                if self._mark(name) and not self.overwrite:
                    raise UserError(f"{self.folder / name} was changed or put there by hand; move it, or --overwrite")
            try:
                for name, poses in files.items():
                    with replacing(self.folder / name) as path:
                        write(path, poses)
                    ours.add(name)
                for name in ours - files.keys():  # Its track no longer exists.
                    (self.folder / name).unlink()
            finally:
                with replacing(record) as path:
                    path.write_text(json.dumps({name: mark for name in ours if (mark := self._mark(name))}))
        return [self.folder / name for name in files]

    def _mark(self, name: str) -> list[int] | None:
        file = self.folder / name
        return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None

    @cached_property
    def _stems(self) -> dict[str, str]:
        """Each clip's path without its suffix, with its key where that would not tell it from another."""
        paths = {key: PurePosixPath(path) for key, path in self.study.paths.items()}
        stems = {key: str(path.parent / path.stem) for key, path in paths.items()}
        uses = Counter(stem.casefold() for stem in stems.values())
        return {key: stem if uses[stem.casefold()] == 1 else f"{stem}.{key}" for key, stem in stems.items()}


def _by_track(clip: ClipPoses) -> dict[str, ClipPoses]:
    """A clip for each track, by what it adds to the file's name."""
    parts: dict[str, ClipPoses] = {}
    for index, track in enumerate(clip.track_names):
        part = ".track-" + re.sub(r"[^\w-]", "_", track)[:40]
        while part.casefold() in map(str.casefold, parts):
            part += f"_{index}"
        parts[part] = replace(clip, track_names=(track,))
    return parts
