"""Reading HDF5 files within limits, without running anything in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.errors import UserError

SIGNATURE = b"\x89HDF\r\n\x1a\n"


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import h5py

    with h5py.File(path, "r", locking=False) as file:  # network drives often cannot lock
        yield file


def read(dataset: Any, part: Any = (), dtype: type | None = None) -> Any:
    """A dataset, or `dataset[part]`. A small file can declare a huge one, so its size is checked first."""
    source = dataset.file.filename
    limits.check_limit(source, f"bytes in {dataset.name}", dataset.nbytes, limits.POSE_FILE_BYTES)
    if dataset.external or dataset.is_virtual:
        raise UserError(f"{source}: {dataset.name} is kept in another file, which is not followed")
    return (dataset.astype(dtype) if dtype else dataset)[part]


def slices(length: int, step: int) -> Iterator[slice]:
    """Parts of `step` that cover `length`. There is one even of nothing."""
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length or 1, step))


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def texts(dataset: Any) -> list[str]:
    return [text(value) for value in np.atleast_1d(read(dataset))]
