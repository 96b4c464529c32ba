"""A data frame that pandas saved as HDF5, read without pandas, which would unpickle parts of the file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.pickled import OBJECT, plain_values

Label = tuple[str, ...]
_VALUES_PER_BLOCK = 2**18
_HOLDS_OBJECTS = "its column names hold Python objects, which are never loaded; save it as CSV"


def find_frame(file: Any) -> Any:
    """The file's first data frame, whatever its key."""
    for group in file.values():
        if group is not None and group.attrs.get("pandas_type") in (b"frame", b"frame_table"):
            return group
    raise ValueError("it holds no table")


def read_columns(group: Any) -> list[Label]:
    """Each column's label: a name for each level."""
    if "table" in group:
        return _labels(_pickled_names(group.attrs["non_index_axes"])[0][1])
    return _axis(group, "axis0")


def read_blocks(path: Path) -> Iterator[tuple[Ints | list[str], Floats]]:
    """The rows of the file's first frame in one or more blocks.

    Each has the rows' labels, as integers or as names whose levels are joined by slashes, and their (rows, columns)
    values in the order of `read_columns`.
    """
    with hdf5.opened(path) as file:
        group = find_frame(file)
        columns = read_columns(group)
        index_of = {label: index for index, label in enumerate(columns)}
        labels, blocks = _table_layout(group) if "table" in group else _fixed_layout(group)
        positions = [np.array([index_of[label] for label in of_type]) for of_type in labels]
        for index, by_type in blocks(_VALUES_PER_BLOCK // len(columns)):
            if any(stored.dtype.kind == "O" for stored in by_type):
                raise ValueError("its values are pickled Python objects, which are never loaded; save it as CSV")
            if labels == [columns]:
                yield index, np.asarray(by_type[0], np.float32)
                continue
            values = np.full((len(index), len(columns)), np.nan, np.float32)
            for position, stored in zip(positions, by_type, strict=True):
                if stored.dtype.kind in "fiu":
                    values[:, position] = stored
            yield index, values


def _table_layout(group: Any) -> tuple[list[list[Label]], Any]:
    """For pandas' `table` format: the labels of each data type's columns, and a function that reads blocks of rows."""
    table, names = group["table"], _pickled_names(group.attrs["values_cols"])

    def blocks(step: int) -> Iterator[tuple[Any, list[Any]]]:
        for rows in (hdf5.read(table, part) for part in hdf5.slices(len(table), step)):
            index = rows["index"]
            yield (
                list(map(hdf5.text, index)) if index.dtype.kind == "S" else index.copy(),
                [rows[name] for name in names],
            )

    return [_labels(_pickled_names(table.attrs[f"{name}_kind"])) for name in names], blocks


def _fixed_layout(group: Any) -> tuple[list[list[Label]], Any]:
    """The same as `_table_layout`, for pandas' `fixed` format."""
    names = [f"block{number}" for number in range(group.attrs["nblocks"])]
    is_numbered = "axis1" in group and group["axis1"].dtype.kind in "iu"
    index = hdf5.read(group["axis1"]) if is_numbered else ["/".join(label) for label in _axis(group, "axis1")]

    def blocks(step: int) -> Iterator[tuple[Any, list[Any]]]:
        for part in hdf5.slices(len(index), step):
            yield index[part], [hdf5.read(group[f"{name}_values"], part) for name in names]

    return [_axis(group, f"{name}_items") for name in names], blocks


def _pickled_names(pickled: bytes) -> Any:
    """The nested names that pandas keeps as pickles. Nothing is unpickled."""
    if (names := plain_values(bytes(pickled))) is OBJECT:
        raise ValueError(_HOLDS_OBJECTS)
    return names


def _labels(stored: list[Any]) -> list[Label]:
    labels = [label if isinstance(label, list) else [label] for label in stored]
    if any(name is OBJECT for label in labels for name in label):
        raise ValueError(_HOLDS_OBJECTS)
    if any(isinstance(name, list | dict) for label in labels for name in label):
        raise ValueError("its column names are nested too deep")
    return [tuple(map(str, label)) for label in labels]


def _axis(group: Any, name: str) -> list[Label]:
    if group.attrs[f"{name}_variety"] != b"multi":
        return [(label,) for label in hdf5.texts(group[name])]
    levels = [
        np.array(hdf5.texts(group[f"{name}_level{level}"]), object)[hdf5.read(group[f"{name}_label{level}"])]
        for level in range(group.attrs[f"{name}_nlevels"])
    ]
    return list(zip(*levels, strict=True))


def write_frame(path: Path, values: Floats, rows: list[Label], columns: list[Label], column_levels: list[str]) -> None:
    """Save a frame with several levels on both axes, in the fixed layout that `pandas.read_hdf` reads."""
    import h5py

    def describe(node: Any, **attributes: str) -> None:
        for key, value in attributes.items():  # PyTables returns `str` only for fixed-length UTF-8.
            node.attrs.create(key, value.encode(), dtype=h5py.string_dtype("utf-8", len(value.encode())))

    with h5py.File(path, "w") as file:
        group = file.create_group("df_with_missing")
        describe(group, pandas_type="frame", pandas_version="0.15.2", encoding="UTF-8", errors="strict")
        group.attrs.update(ndim=2, nblocks=1)
        row_levels = [f"level_{level}" for level in range(len(rows[0]))]
        axes = ("axis0", columns, column_levels), ("block0_items", columns, column_levels), ("axis1", rows, row_levels)
        for axis, labels, levels in axes:
            describe(group, **{f"{axis}_variety": "multi"})
            group.attrs[f"{axis}_nlevels"] = len(levels)
            for level, name in enumerate(levels):
                names, codes = np.unique([label[level].encode() for label in labels], return_inverse=True)
                describe(group.create_dataset(f"{axis}_level{level}", data=names), kind="string", name=name)
                group[f"{axis}_label{level}"] = codes
        group.create_dataset("block0_values", data=values).attrs["transposed"] = 1
