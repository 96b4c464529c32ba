"""`metadata.csv`: what the lab knows of each recording and animal."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.sheet import Sheet, read_sheet
from pose_pipeline.study.recordings.lookup import PathLookup

MEANINGFUL = ("fps", "px_per_mm", "count", "start_s", "end_s")


@dataclass(frozen=True)
class RecordingMetadata:
    """The columns of `metadata.csv` that the pipeline itself uses. A blank cell is None."""

    fps: float | None = None
    px_per_mm: float | None = None
    count: int | None = None
    start_s: float | None = None
    end_s: float | None = None


@dataclass(frozen=True)
class Metadata:
    sheet: Sheet | None = None
    subjects: Sequence[tuple[str | None, str | None]] = ()
    """For each row of the sheet: its recording's path, or None if there is none such; and its track, if it has one."""
    recordings: Mapping[str, RecordingMetadata] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def of(self, path: str) -> RecordingMetadata:
        return self.recordings.get(path) or RecordingMetadata()


def read_metadata(file: Path, aliases: Mapping[str, Sequence[str]]) -> Metadata:
    """Match the file's rows to recordings. `aliases` maps each recording's path to other paths that also mean it."""

    sheet = read_sheet(file, required=("path",))
    paths = list(_match_rows(sheet, aliases))
    tracks = sheet.text("track") if "track" in sheet else [None] * len(sheet)
    numbers = {name: sheet.numbers(name) for name in MEANINGFUL if name in sheet}
    recordings: dict[str, RecordingMetadata] = {}
    described, notes = set(), []
    for row, (typed, path, track) in enumerate(zip(sheet.text("path"), paths, tracks, strict=True)):
        if path is None:
            notes.append(str(sheet.error(row, f"{typed!r} matches no recording" if typed else "the row has no path")))
            continue
        if (path, track) in described:
            raise sheet.error(row, f"a second row for {path}" + (f", track {track}" if track else ""))
        described.add((path, track))
        given = {name: float(values[row]) for name, values in numbers.items() if not math.isnan(values[row])}
        try:
            recordings[path] = _merged(recordings.get(path, RecordingMetadata()), given)
        except ValueError as error:
            raise sheet.error(row, str(error)) from error
    return Metadata(sheet, list(zip(paths, tracks, strict=True)), recordings, notes)


def metadata_doubts(metadata: Metadata, tracks_in: Callable[[str], Sequence[str]]) -> Iterator[str]:
    """Warn of rows that would put an animal in the wrong group: an unknown track, or a value typed two ways."""
    if not (sheet := metadata.sheet):
        return
    for row, (path, track) in enumerate(metadata.subjects):
        if path and track and (found := tracks_in(path)) and track not in found:
            yield str(sheet.error(row, f"{path} has no track {track!r}; its tracks are {', '.join(found[:10])}"))
    for name in sheet.columns:
        spellings: dict[str, str] = {}
        for row, cell in enumerate(sheet.text(name) if name not in ("path", "track") else ()):
            if cell and (first := spellings.setdefault("".join(cell.casefold().split()), cell)) != cell:
                yield str(sheet.error(row, f"{name} {cell!r} and {first!r} count as two groups"))
                break


def _merged(known: RecordingMetadata, given: Mapping[str, float]) -> RecordingMetadata:
    for name, value in given.items():
        if not (0 < value < math.inf or (name == "start_s" and value == 0)):
            raise ValueError(f"{name} is {value:g}, and must be above 0")
        if name == "count" and not value.is_integer():
            raise ValueError(f"count is {value:g}, and must be a whole number")
        if getattr(known, name) not in (None, value):
            raise ValueError(
                f"{name} is {value:g}, but an earlier row for this recording says {getattr(known, name):g}"
            )
        known = replace(known, **{name: int(value) if name == "count" else value})  # type: ignore[arg-type]
    if known.end_s is not None and known.end_s <= (known.start_s or 0):
        raise ValueError("end_s must be later than start_s")
    return known


def _match_rows(sheet: Sheet, aliases: Mapping[str, Sequence[str]]) -> Iterator[str | None]:
    lookup = PathLookup(aliases)
    for row, cell in enumerate(sheet.text("path")):
        try:
            yield lookup.path_of(cell or "")
        except UserError as error:
            raise sheet.error(row, str(error)) from None
