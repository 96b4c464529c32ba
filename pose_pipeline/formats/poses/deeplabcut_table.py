"""DeepLabCut's table, as CSV or HDF5: what its columns mean, and its rows a block at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses import pandas_hdf5
from pose_pipeline.formats.poses.pose_file import check_counts, is_placeholder
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.spreadsheet.cells import column_name, from_text
from pose_pipeline.formats.spreadsheet.header import Header, find_header
from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES
from pose_pipeline.formats.text import opened_text

AXES = ("x", "y", "likelihood")
IMAGE_SIDES_MARK = "_left_and_right_are_the_image_sides"
"""Ends the scorer's name in an export, since the format has no other index to say it."""
IMAGE_NAME = re.compile("|".join(map(re.escape, IMAGE_SUFFIXES)), re.IGNORECASE)

_LANDMARKS = "single"  # This individual holds a project's unique body parts.
_COORDINATE = re.compile(r"(x|y|likelihood)(\d*)")  # x2, y2 and likelihood2 are a second peak.
_NO_COLUMN = -1

Rows = Ints | list[str]
"""Frame numbers, or the paths of images."""


@dataclass(frozen=True)
class Table:
    skeleton: Skeleton
    subjects: list[tuple[str, int]]
    """Each subject's individual, which is empty in a single-animal table, and the number of its peak, from 0."""
    landmark_names: tuple[str, ...]
    """The unique body parts."""
    subject_columns: Ints
    """(subjects, K, 3) the column of each x, y and likelihood."""
    landmark_columns: Ints
    """(landmarks, 3) the column of each x, y and likelihood."""
    blocks: Callable[[], Iterator[tuple[Rows, Floats]]]
    """Reads the file: one or more blocks of rows, each with its (rows, columns) values."""

    def poses(self, values: Floats) -> Floats:
        """(rows, subjects, K, 3) x, y and likelihood of a block; NaN where there is none."""
        return _gathered(values, self.subject_columns)

    def landmarks(self, values: Floats) -> Floats:
        """(rows, landmarks, 3) x, y and likelihood of a block's unique body parts."""
        return _gathered(values, self.landmark_columns)


def open_table(path: Path) -> Table:
    if not Sample(path).is_hdf5:
        return _open_csv(path)
    with hdf5.opened(path) as file:
        columns = pandas_hdf5.read_columns(pandas_hdf5.find_frame(file))
    return _table(path, columns, partial(pandas_hdf5.read_blocks, path))


def header_levels(scorer: str, individuals: Sequence[str], keypoints: Sequence[str]) -> dict[str, Sequence[str]]:
    """The names in each header row of a new table, whose columns are their product. Empty levels are left out."""
    levels = {"scorer": [scorer], "individuals": individuals, "bodyparts": keypoints, "coords": AXES}
    return {level: names for level, names in levels.items() if names}


def is_coords_row(names: list[str]) -> bool:
    return "coords" in names and "x" in names


def _open_csv(path: Path) -> Table:
    with opened_text(path) as text:
        header = find_header(path, text, is_coords_row)
    if header is None:
        raise UserError(f"{path}: the header has no row that starts with 'coords'; is the file cut short?")
    levels = {column_name(cells[0]): cells + [""] * len(header.names) for cells in header.rows}
    if "bodyparts" not in levels or "coords" not in levels:
        raise UserError(f"{path}: the header's rows must start with 'bodyparts' and 'coords', in the first column")
    indices = [index for index, name in enumerate(header.names) if _COORDINATE.fullmatch(name) or name == "z"]
    above = [levels.get(level, [""] * len(header.names)) for level in ("scorer", "individuals", "bodyparts")]
    columns = [(*(from_text(cells[index]) for cells in above), header.names[index]) for index in indices]
    return _table(path, columns, partial(_csv_blocks, header, indices))


def _csv_blocks(header: Header, indices: list[int]) -> Iterator[tuple[Rows, Floats]]:
    from pose_pipeline.formats.spreadsheet.blocks import read_blocks

    index_width = next(index for index, name in enumerate(header.names) if index and name)
    of_images = index_width > 1
    measured = {header.names[index] for index in indices}
    for block, sheet in enumerate(read_blocks(header, 0, measured, short_rows_allowed=False)):
        values = sheet.matrix(indices).astype(np.float32)
        if not (of_images or block or sheet.is_numeric(0)):
            of_images = any(IMAGE_NAME.search(name or "") for name in sheet.text(0))
        if of_images:
            parts = zip(*(sheet.text(index) for index in range(index_width)), strict=True)
            yield ["/".join(filter(None, row)) for row in parts], values
        else:
            yield sheet.integers(0), values


def _table(path: Path, columns: list[pandas_hdf5.Label], blocks: Callable[[], Iterator[tuple[Rows, Floats]]]) -> Table:
    indices = _column_indices(path, columns)
    shared = {part for (name, _), parts in indices.items() if name != _LANDMARKS for part in parts}
    unique = indices.pop((_LANDMARKS, 0)) if shared and shared.isdisjoint(indices.get((_LANDMARKS, 0), shared)) else {}
    keypoints = tuple({part: None for parts in indices.values() for part in parts})
    if not keypoints:
        raise UserError(f"{path}: no column holds x or y")
    check_counts(path, len(indices), len(keypoints))
    return Table(
        Skeleton(keypoints, sides="image" if columns[0][0].endswith(IMAGE_SIDES_MARK) else "subject"),
        list(indices),
        tuple(unique),
        np.array([[parts.get(part, [_NO_COLUMN] * 3) for part in keypoints] for parts in indices.values()]),
        np.array(list(unique.values()), int).reshape(-1, 3),
        blocks,
    )


def _column_indices(path: Path, columns: list[pandas_hdf5.Label]) -> dict[tuple[str, int], dict[str, list[int]]]:
    """The columns of x, y and likelihood, by subject and body part. A label is (scorer, [individual,] part, axis)."""
    indices: dict[tuple[str, int], dict[str, list[int]]] = {}
    for index, label in enumerate(columns):
        individual, part = label[1] if len(label) == 4 else "", label[-2]
        if label[-1] == "z":
            raise UserError(f"{path}: these are 3D positions; use the 2D file of one camera")
        if coordinate := _COORDINATE.fullmatch(label[-1]):
            if not part:
                raise UserError(f"{path}: a column of {label[-1]} has no body part above it")
            subject = (individual, max(int(coordinate[2] or 1) - 1, 0))
            axes = indices.setdefault(subject, {}).setdefault(part, [_NO_COLUMN] * 3)
            if axes[AXES.index(coordinate[1])] != _NO_COLUMN:
                raise UserError(f"{path}: two columns hold {label[-1]} of {f'{individual} {part}'.strip()}")
            axes[AXES.index(coordinate[1])] = index
    for part, axes in (item for parts in indices.values() for item in parts.items()):
        if _NO_COLUMN in axes[:2]:
            raise UserError(f"{path}: {part} lacks a column for x or y")
    return indices


def _gathered(values: Floats, columns: Ints) -> Floats:
    gathered = values.take(columns, axis=1)
    gathered[:, columns == _NO_COLUMN] = np.nan
    gathered[is_placeholder(gathered[..., :2]) | (gathered[..., 2] < 0), :2] = np.nan
    return gathered
