"""Reading HDF5 files within limits, without running anything in them or following them to other files.

Errors are raised as `OSError` or `ValueError`, to which `reporting_errors` adds the file's name.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits

SIGNATURE = b"\x89HDF\r\n\x1a\n"

_EXTERNAL = "is kept in another file, which is not followed"
_HEAP_SIGNATURE = b"GCOL\x01"
_HEAP_HEADER = struct.Struct("<H 6x Q")  # an object's index and size; the heap's own has its size in the same place


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import h5py

    with _CheckedFile(path) as stored, h5py.File(stored, "r") as file:
        yield file


class _CheckedFile(io.FileIO):
    """Refuses a heap of strings with a zeroed stretch, as a bad copy leaves. libhdf5 would step through it for ever."""

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        if memoryview(buffer)[: len(_HEAP_SIGNATURE)] == _HEAP_SIGNATURE:
            self._check_heap(start)
        return count

    def _check_heap(self, start: int) -> None:
        place, end = start + _HEAP_HEADER.size, start + self._header_at(start)[1]
        while place + _HEAP_HEADER.size <= end:
            index, size = self._header_at(place)
            if not index and not size:
                raise OSError(f"its text is damaged at byte {place:,}")
            place += _HEAP_HEADER.size + size + -size % 8 if index else size  # index 0 is free space

    def _header_at(self, place: int) -> tuple[int, ...]:
        self.seek(place)
        return _HEAP_HEADER.unpack(self.read(_HEAP_HEADER.size).ljust(_HEAP_HEADER.size, b"\0"))


def read(dataset: Any, part: Any = (), dtype: type | None = None) -> Any:
    """A dataset, or `dataset[part]`. A small file can declare a huge one, so its size is checked first."""
    if dataset.nbytes > limits.POSE_FILE_BYTES:
        raise ValueError(f"{dataset.nbytes:,} bytes in {dataset.name} is past the limit of {limits.POSE_FILE_BYTES:,}")
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{dataset.name} {_EXTERNAL}")
    return (dataset.astype(dtype) if dtype else dataset)[part]


def refuse_links(group: Any) -> None:
    import h5py

    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.ExternalLink):
            raise ValueError(f"{group.name}/{name} {_EXTERNAL}")


def slices(length: int, step: int) -> Iterator[slice]:
    """Slices of `step` items that cover `length`. A length of 0 gives one empty slice."""
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length or 1, step))


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def texts(dataset: Any) -> list[str]:
    return [text(value) for value in np.atleast_1d(read(dataset))]
