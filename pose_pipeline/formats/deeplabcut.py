"""DeepLabCut's tables of predictions and labels, as CSV or HDF5. Lightning Pose writes the same layout."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Source
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5, pandas_hdf5
from pose_pipeline.formats.pose_file import (
    PoseFile,
    check_counts,
    checked_candidates,
    frames_in_names,
    without_placeholders,
)
from pose_pipeline.formats.sample import Sample
from pose_pipeline.formats.spreadsheet import Sheet, column_name, find_header, from_text, read_text
from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES, natural_order

IMAGE_SIDES_MARK = "_left_and_right_are_the_image_sides"
"""Ends the scorer's name in an export, since the format has no other place to say it."""

_LANDMARKS = "single"  # the individual that holds a project's unique body parts
_COORDINATE = re.compile(r"(x|y|likelihood)(\d*)")  # x2, y2 and likelihood2 are a second peak
_IMAGE = re.compile("|".join(map(re.escape, IMAGE_SUFFIXES)), re.IGNORECASE)
AXES = ("x", "y", "likelihood")


@dataclass(frozen=True)
class Table:
    """A table's numbers by row, subject and keypoint."""

    rows: Ints | list[str]
    """Frame numbers, or the paths of images."""
    skeleton: Skeleton
    subjects: list[tuple[str, int]]
    """The individual's name, empty in a single-animal table, and which peak this is, from 0."""
    values: Floats
    """(rows, subjects, K, 3) x, y and likelihood; NaN where there is none."""
    landmarks: dict[str, Floats]
    """(rows, 3) for each unique body part."""
    has_likelihood: bool


def is_table(sample: Sample) -> bool:
    """Whether it is one, of predictions or of labels."""
    return _coordinates(sample) is not None


def is_predictions(sample: Sample) -> bool:
    coordinates = _coordinates(sample)
    return coordinates is not None and (
        "likelihood" in coordinates or not (sample.path.name.startswith("CollectedData") or _IMAGE.search(sample.text))
    )


def _coordinates(sample: Sample) -> set[str] | None:
    """The names in the table's last header row, as far as they can be seen; None if it is no such table."""
    if not sample.is_hdf5:
        if header := find_header(sample.text, _is_coords_row):
            return set(map(column_name, header[2]))
        # It may be cut short, or too wide for the sample. DeepLabCut's other tables, such as bone lengths, have no x.
        starts_as_one = sample.has_header(lambda names: names[0] == "scorer" and _is_scorer_row(names))
        return set() if starts_as_one and not sample.has_header(lambda names: "coords" in names) else None
    if not sample.hdf5_names:
        return None
    with hdf5.opened(sample.path) as file:
        try:
            columns = pandas_hdf5.read_columns(pandas_hdf5.find_frame(file))
        except (LookupError, ValueError, OSError, RuntimeError):
            keys = {"df_with_missing", "tracks"} if "DLC" in sample.path.name else {"df_with_missing"}
            return set() if keys & sample.hdf5_names else None
    names = {label[-1] for label in columns if len(label) in (3, 4)}
    return names if "x" in names else None


def _is_scorer_row(names: list[str]) -> bool:
    """pandas may have numbered the repeats of the scorer's name, and a cut may have shortened the last."""
    return len({name.partition(".")[0] for name in names[1:-1] if name}) == 1


def _is_coords_row(names: list[str]) -> bool:
    return "coords" in names and "x" in names


def read_predictions(path: Path) -> PoseFile:
    table = read_table(path)
    if not isinstance(table.rows, list):
        frame = table.rows
    else:  # from a folder of images
        by_name = sorted(range(len(table.rows)), key=lambda row: natural_order(str(table.rows[row])))
        frame = np.argsort(by_name)
    return _pose_file(path, table, frame)


def read_labelled_frames(path: Path) -> PoseFile:
    """A table of labels whose stills are all frames of one video."""
    table = read_table(path)
    return replace(_pose_file(path, table, frames_in_names(path, list(map(str, table.rows)))), frame_count=None)


def _pose_file(path: Path, table: Table, frame: Ints) -> PoseFile:
    numbers, counts = np.unique(frame, return_counts=True)
    if (counts > 1).any():
        raise UserError(f"{path}: frame {numbers[counts.argmax()]} has {counts.max()} rows")
    track_names = tuple(dict.fromkeys(name for name, _ in table.subjects if name))
    identity = [track_names.index(name) if name else -1 for name, _ in table.subjects]
    source = [Source.EXTRA_PEAK if peak else Source.DETECTOR for _, peak in table.subjects]
    poses = table.values.reshape(-1, len(table.skeleton), 3)
    candidates = checked_candidates(
        path,
        poses[..., :2],
        np.repeat(frame, len(table.subjects)),
        poses[..., 2],
        identity=np.tile(identity, len(frame)),
        source=np.tile(source, len(frame)),
    )
    landmarks = {
        name: checked_candidates(path, values[:, None, :2], frame, values[:, None, 2])
        for name, values in table.landmarks.items()
    }
    return PoseFile(table.skeleton, candidates, track_names, int(frame.max(initial=-1)) + 1, landmarks=landmarks)


def read_table(path: Path) -> Table:
    if not Sample(path).is_hdf5:
        return _read_csv(path)
    with hdf5.opened(path) as file:
        frame = pandas_hdf5.find_frame(file)
        columns = pandas_hdf5.read_columns(frame)
        return _arrange(path, pandas_hdf5.read_index(frame), columns, pandas_hdf5.read_values(frame))


def _read_csv(path: Path) -> Table:
    text = read_text(path)
    header = find_header(text[: 2**22], _is_coords_row)
    if header is None:
        raise UserError(f"{path}: the header has no row that starts with 'coords'; is the file cut short?")
    sheet = Sheet(path, text, header[0], header[1] + 1, short_rows_allowed=False, measured=AXES)
    coordinates = [column_name(cell) for cell in sheet.header[-1]]
    levels = {column_name(cells[0]): cells + [""] * len(coordinates) for cells in sheet.header}
    if "bodyparts" not in levels or "coords" not in levels:
        raise UserError(f"{path}: the header's rows must start with 'bodyparts' and 'coords', in the first column")
    places = [place for place, name in enumerate(coordinates) if _COORDINATE.fullmatch(name) or name == "z"]
    above = [levels.get(level, [""] * len(coordinates)) for level in ("scorer", "individuals", "bodyparts")]
    columns = [(*(from_text(cells[place]) for cells in above), coordinates[place]) for place in places]
    check_counts(path, len(sheet) * len(places) // 3, 1)
    values = np.empty((len(sheet), len(places)), np.float32, order="F")
    for column, place in enumerate(places):
        values[:, column] = sheet.numbers(place)
    index_width = next(place for place, name in enumerate(coordinates) if place and name)
    if index_width == 1 and (sheet.is_numeric(0) or not any(_IMAGE.search(name or "") for name in sheet.text(0))):
        return _arrange(path, sheet.integers(0), columns, values)
    parts = zip(*(sheet.text(place) for place in range(index_width)), strict=True)
    return _arrange(path, ["/".join(filter(None, row)) for row in parts], columns, values)


def _arrange(path: Path, rows: Ints | list[str], columns: list[pandas_hdf5.Label], values: Floats) -> Table:
    """Sort the columns, labelled (scorer, [individual,] body part, coordinate), into subjects and keypoints."""
    places: dict[tuple[str, int], dict[str, list[int]]] = {}
    for place, label in enumerate(columns):
        individual, part = label[1] if len(label) == 4 else "", label[-2]
        if label[-1] == "z":
            raise UserError(f"{path}: these are 3D positions; use the 2D file of one camera")
        if coordinate := _COORDINATE.fullmatch(label[-1]):
            if not part:
                raise UserError(f"{path}: a column of {label[-1]} has no body part above it")
            subject = (individual, max(int(coordinate[2] or 1) - 1, 0))
            axes = places.setdefault(subject, {}).setdefault(part, [-1, -1, -1])
            if axes[AXES.index(coordinate[1])] >= 0:
                raise UserError(f"{path}: two columns hold {label[-1]} of {f'{individual} {part}'.strip()}")
            axes[AXES.index(coordinate[1])] = place

    def gathered(part: str, axes: list[int]) -> Floats:
        if min(axes[:2]) < 0:
            raise UserError(f"{path}: {part} lacks a column for x or y")
        likelihood = values[:, axes[2]] if axes[2] >= 0 else np.full(len(values), np.nan, np.float32)
        return np.column_stack([without_placeholders(values[:, axes[:2]], likelihood), likelihood])

    has_likelihood = any(axes[2] >= 0 for parts in places.values() for axes in parts.values())
    shared = {part for (name, _), parts in places.items() if name != _LANDMARKS for part in parts}
    unique = places.pop((_LANDMARKS, 0)) if shared and shared.isdisjoint(places.get((_LANDMARKS, 0), shared)) else {}
    keypoints = {part: None for parts in places.values() for part in parts}
    if not keypoints:
        raise UserError(f"{path}: no column holds x or y")
    index_of = {part: index for index, part in enumerate(keypoints)}
    check_counts(path, len(values) * len(places), len(keypoints))
    arranged = np.full((len(values), len(places), len(keypoints), 3), np.nan, np.float32)
    for slot, parts in enumerate(places.values()):
        for part, axes in parts.items():
            arranged[:, slot, index_of[part]] = gathered(part, axes)
    skeleton = Skeleton(tuple(keypoints), sides="image" if columns[0][0].endswith(IMAGE_SIDES_MARK) else "subject")
    landmarks = {part: gathered(part, axes) for part, axes in unique.items()}
    return Table(rows, skeleton, list(places), arranged, landmarks, has_likelihood)
