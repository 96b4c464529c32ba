"""A data frame that pandas saved as HDF5, read without pandas, which would unpickle parts of the file."""

from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.formats import hdf5

Label = tuple[str, ...]


def find_frame(file: Any) -> Any:
    """The file's first data frame, whatever its key."""
    for group in file.values():
        if group is not None and group.attrs.get("pandas_type") in (b"frame", b"frame_table"):
            return group
    raise ValueError("it holds no table")


def read_columns(group: Any) -> list[Label]:
    """Each column's label: a name for each level."""
    if "table" in group:
        return _labels(hdf5.pickled_names(group.attrs["non_index_axes"])[0][1])
    return _axis(group, "axis0")


def read_index(group: Any) -> Any:
    """The rows' labels: an array of integers, or a list of names whose levels are joined by slashes."""
    if "table" in group:
        index = hdf5.read(group["table"])["index"]
        return [hdf5.text(name) for name in index] if index.dtype.kind == "S" else index.copy()
    if "axis1" in group and group["axis1"].dtype.kind in "iu":
        return hdf5.read(group["axis1"])
    return ["/".join(label) for label in _axis(group, "axis1")]


def read_values(group: Any) -> Floats:
    """(rows, columns) in the order of `read_columns`. pandas stores a block for each data type."""
    if "table" in group:
        table, attributes = hdf5.read(group["table"]), group["table"].attrs
        names = hdf5.pickled_names(group.attrs["values_cols"])
        blocks = [(_labels(hdf5.pickled_names(attributes[f"{name}_kind"])), table[name]) for name in names]
    else:
        names = [f"block{block}" for block in range(group.attrs["nblocks"])]
        blocks = [(_axis(group, f"{name}_items"), hdf5.read(group[f"{name}_values"])) for name in names]
    if any(block.dtype.kind == "O" for _, block in blocks):
        raise ValueError("its values are pickled Python objects, which are never loaded; save it as CSV")
    columns = read_columns(group)
    if len(blocks) == 1 and blocks[0][0] == columns:
        return np.asarray(blocks[0][1], np.float32)
    place_of = {label: place for place, label in enumerate(columns)}
    values = np.full((len(blocks[0][1]), len(columns)), np.nan, np.float32)
    for labels, block in blocks:
        if block.dtype.kind in "fiu":
            values[:, [place_of[label] for label in labels]] = block
    return values


def _labels(stored: list[Any]) -> list[Label]:
    labels = [label if isinstance(label, list) else [label] for label in stored]
    if any(isinstance(name, list) for label in labels for name in label):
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
        for key, value in attributes.items():  # PyTables gives back `str` only for fixed-length UTF-8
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
