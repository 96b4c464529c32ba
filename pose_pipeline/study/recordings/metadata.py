"""`metadata.csv`: what the lab knows of each recording and animal."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.sheet import Sheet, read_sheet
from pose_pipeline.study.recordings.lookup import PathLookup

MEANINGFUL = ("fps", "px_per_mm", "count", "start_s", "end_s")
_SYNONYMS = {
    "path": ("file", "file_name", "file_path", "video", "video_name", "video_file", "video_path", "recording"),
    "fps": ("frame_rate", "frames_per_second", "frame_rate_hz", "frame_rate_fps"),
    "px_per_mm": ("px_mm", "pixels_per_mm", "pixel_per_mm", "pixels_mm"),
    **{f"{end}_s": (f"{end}_sec", f"{end}_seconds", f"{end}_time_s") for end in ("start", "end")},
}
_NEAR_MISSES = {
    "start_s": re.compile(r"(start|begin)([\W_]*(frame|min|minutes|ms))?\W*"),
    "end_s": re.compile(r"(end|stop)([\W_]*(frame|min|minutes|ms))?\W*"),
    "px_per_mm": re.compile(r"(px|pixels?)[\W_]*(per)?[\W_]*c?m|c?mm?[\W_]*(per)?[\W_]*(px|pixel)|scale"),
}
"""Titles that seem to mean one of our columns, but in another unit or in none."""
_NAMES_SOMETHING = re.compile(r"(^|_)(id|animal|subject|mouse|rat|fish|fly|person|participant|cage|litter|tag|no)$")
"""In such a column 12.1 and 12.10 are surely two. In another, they may be one value that was typed two ways."""
_NAMES_ANIMALS = re.compile(
    r"(animal|subject|mouse|rat|fish|fly|person|participant|patient)_?(id|no|number|name|tag)?|id|ear_tag"
)
LIFELONG = ("genotype", "sex", "strain", "species")
"""An animal has one value of each. Two values mean that two animals were given one name."""
_FRACTION = re.compile(r"\d+[.,]\d*[1-9]0*")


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

    def cells(self, path: str, track: str) -> dict[str, str]:
        """What is given for one animal, by column: in its own row, or else in its recording's."""
        rows = [self.subjects.index(each) for each in ((path, None), (path, track)) if each in self.subjects]
        columns = {name: self.sheet.text(name) for name in self.sheet.columns} if self.sheet else {}
        return {name: cell for row in rows for name, own in columns.items() if (cell := own[row])}


def read_metadata(file: Path, lookup: PathLookup) -> Metadata:
    """Match the rows of a CSV or an Excel workbook to recordings."""
    if file.suffix.lower() == ".xlsx":
        from pose_pipeline.formats.spreadsheet.workbook import read_workbook

        sheet = read_workbook(file, ("path",), _SYNONYMS)
    else:
        sheet = read_sheet(file, ("path",), _SYNONYMS)
    paths = list(_match_rows(sheet, lookup))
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
    yield from _animal_doubts(sheet, metadata)
    for name in sheet.columns:
        for meant, title in _NEAR_MISSES.items():
            if meant not in sheet and title.fullmatch(name) and sheet.is_numeric(name):
                yield f"{sheet.header.path}: the column {name} has no effect; the pipeline reads {meant}, in that unit"
        spellings: dict[str, str] = {}
        zeros = "" if name in MEANINGFUL or _NAMES_SOMETHING.search(name) else "0"
        for row, cell in enumerate(sheet.text(name) if name not in ("path", "track") else ()):
            plain = (
                cell.rstrip(zeros) if cell and _FRACTION.fullmatch(cell) else "".join((cell or "").casefold().split())
            )
            if cell and (first := spellings.setdefault(plain, cell)) != cell:
                yield str(sheet.error(row, f"{name} {cell!r} and {first!r} count as two groups"))
                break


def _animal_doubts(sheet: Sheet, metadata: Metadata) -> Iterator[str]:
    """Warn where one animal would count as several, or several as one."""
    if "animal" not in sheet:
        for name in filter(_NAMES_ANIMALS.fullmatch, sheet.columns):
            seen = {(cell, path) for cell, (path, _) in zip(sheet.text(name), metadata.subjects, strict=True) if cell}
            if len({cell for cell, _ in seen}) < len(seen):
                yield (
                    f"{sheet.header.path}: recordings with the same {name} count as different animals; "
                    "if they show one animal, call the column animal"
                )
        return
    for name in (name for name in LIFELONG if name in sheet):
        known: dict[str, str] = {}
        for row, (animal, cell) in enumerate(zip(sheet.text("animal"), sheet.text(name), strict=True)):
            if animal and cell and (first := known.setdefault(animal, cell)) != cell:
                problem = f"animal {animal!r} has the {name} {cell!r} and also {first!r}; give each animal its own name"
                yield str(sheet.error(row, problem))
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


def _match_rows(sheet: Sheet, lookup: PathLookup) -> Iterator[str | None]:
    for row, cell in enumerate(sheet.text("path")):
        try:
            yield lookup.path_of(cell or "")
        except UserError as error:
            raise sheet.error(row, str(error)) from None
