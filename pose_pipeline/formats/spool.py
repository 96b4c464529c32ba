"""Rows that come in any order and are read back by frame, without holding them in memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.errors import UserError

Columns = Mapping[str, NDArray[Any]]
"""Equally long arrays, one of them `frame`."""

_MEMORY_BYTES = 2**22  # A smaller spool never reaches the disk.
_PAGE_BYTES = 2**14
_PAGES_PER_WINDOW = 64


@dataclass(frozen=True)
class _Block:
    """Rows in order of frame, stored one column after another. They are indexed in pages of `stride` rows."""

    length: int
    offsets: dict[str, int]
    stride: int
    first_frames: Ints
    """The frame of the first row of each page."""
    last_frame: int


_Part = tuple[_Block, int, int]
"""A block, and the range of its rows to read."""


class Spool:
    """A temporary file of sorted blocks. Every block has the same columns, which keep the types of the first."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115 - it lives as long as the spool
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._blocks: list[_Block] = []
        self._first_row: Columns = {}
        self.row_count = 0
        self.last_frame = -1

    def add(self, columns: Columns) -> None:
        frame = columns["frame"]
        if not len(frame):
            return
        if (frame[1:] < frame[:-1]).any():
            order = np.argsort(frame, kind="stable")
            return self.add({name: values[order] for name, values in columns.items()})
        self._first_row = self._first_row or {name: values[:1].copy() for name, values in columns.items()}
        offsets = {name: self._append(np.asarray(columns[name], row.dtype)) for name, row in self._first_row.items()}
        stride = max(_PAGE_BYTES // sum(row.nbytes for row in self._first_row.values()), 1)
        self._blocks.append(_Block(len(frame), offsets, stride, frame[::stride].copy(), int(frame[-1])))
        self.row_count += len(frame)
        self.last_frame = max(self.last_frame, int(frame[-1]))

    def between(self, start: int, stop: int) -> Iterator[Columns]:
        """The rows of frames `start` up to `stop`, from each block that has any, in the order they were added."""
        return ({name: self._read(name, [part]) for name in self._first_row} for part in self._parts(start, stop))

    def joined(self, start: int, stop: int) -> Columns:
        """The same rows in one array for each column; no columns if there are no rows."""
        parts = list(self._parts(start, stop))
        return {name: self._read(name, parts) for name in self._first_row} if parts else {}

    def window_bounds(self) -> list[int]:
        """Frames that split the rows into windows of about a megabyte, from 0 to one past the last frame."""
        pages = np.sort(np.concatenate([[0], *(block.first_frames for block in self._blocks)]))
        return sorted({*pages[::_PAGES_PER_WINDOW].tolist(), self.last_frame + 1})

    def _append(self, values: NDArray[Any]) -> int:
        try:
            offset = self._file.seek(0, 2)
            self._file.write(np.ascontiguousarray(values).data.cast("B"))
            self._file.flush()
        except OSError as error:
            folder = tempfile.gettempdir()
            raise UserError(
                f"{folder}: cannot hold a temporary file: {error.strerror}; set TMPDIR to another folder"
            ) from error
        return offset

    def _parts(self, start: int, stop: int) -> Iterator[_Part]:
        for block in self._blocks:
            if block.last_frame >= start and block.first_frames[0] < stop:
                after_start, after_stop = np.searchsorted(block.first_frames, [start, stop]).tolist()
                low, high = max(after_start - 1, 0) * block.stride, min(after_stop * block.stride, block.length)
                first, last = (low + np.searchsorted(self._read("frame", [(block, low, high)]), [start, stop])).tolist()
                if first < last:
                    yield block, first, last

    def _read(self, name: str, parts: list[_Part]) -> NDArray[Any]:
        row = self._first_row[name]
        values = np.empty((sum(last - first for _, first, last in parts), *row.shape[1:]), row.dtype)
        filled = 0
        with self._lock:
            for block, first, last in parts:
                self._file.seek(block.offsets[name] + first * row.nbytes)
                self._file.readinto(values[filled : filled + last - first].data.cast("B"))
                filled += last - first
        return values
