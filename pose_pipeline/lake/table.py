"""What a table holds, and how arrays become its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pose_pipeline.core.arrays import Ints

Columns = Mapping[str, Any]
"""Some rows of a table: an equally long NumPy array, Arrow array or list for each column."""

ARROW_TYPES = {
    "BOOLEAN": pa.bool_(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "INTEGER[]": pa.list_(pa.int32()),
    "DOUBLE[]": pa.list_(pa.float64()),
    "VARCHAR[]": pa.list_(pa.string()),
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """The column's DuckDB type, which is one of `ARROW_TYPES`."""
    description: str
    is_added: bool = False
    """Whether files of an earlier release lack it, so that it is NULL for them."""


CLIP = Column("clip", "VARCHAR", "The clip's key; it is the partition folder's name, and not stored in the file.")
FRAME = Column("frame", "INTEGER", "Decoded frames, counted from 0.")
TIME = Column("time_s", "DOUBLE", "Seconds since the first frame.")
TRACK = Column("track", "VARCHAR", "The subject's name within this clip.")
KEYPOINT = Column("keypoint", "VARCHAR", "The keypoint's name.")
X = Column("x", "FLOAT", "Pixels to the right of the centre of the top-left pixel.")
Y = Column("y", "FLOAT", "Pixels below the centre of the top-left pixel.")


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]
    """The columns of its view, to which that adds `clip`."""
    unlisted: tuple[Column, ...] = field(default=(), kw_only=True)
    """Stored only for later stages to read."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in (*self.columns, *self.unlisted)])

    def rows(self, columns: Columns | pa.Table) -> pa.Table:
        """`columns` in this table's order and types, with NaN stored as NULL."""
        arrays = []
        for stored in self.schema:
            values = columns[stored.name]
            if not isinstance(values, pa.Array | pa.ChunkedArray):
                values = pa.array(values, from_pandas=True)
            arrays.append(values.cast(stored.type))
        return pa.table(arrays, schema=self.schema)


def named(indices: Ints, names: Sequence[str]) -> pa.Array:
    """A text column from indices into `names`; a negative index is NULL."""
    return pa.array(names, pa.string()).take(pa.array(indices, mask=indices < 0))


def numbered(column: pa.ChunkedArray, names: Sequence[str]) -> Ints:
    """The reverse of `named`: each value's index in `names`, or -1."""
    import pyarrow.compute as pc

    return np.asarray(pc.index_in(column, pa.array(names, pa.string())).fill_null(-1))
