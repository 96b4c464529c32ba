"""Reading HDF5 files within limits, without running anything in them."""

import pickletools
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


def read(dataset: Any) -> Any:
    """A whole dataset. A small file can declare a huge one, so its size is checked first."""
    source = dataset.file.filename
    limits.check_limit(source, f"bytes in {dataset.name}", dataset.nbytes, limits.POSE_FILE_BYTES)
    if dataset.external or dataset.is_virtual:
        raise UserError(f"{source}: {dataset.name} is kept in another file, which is not followed")
    return dataset[()]


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def texts(dataset: Any) -> list[str]:
    return [text(value) for value in np.atleast_1d(read(dataset))]


def pickled_names(pickled: bytes) -> Any:
    """The nested names that pandas keeps as pickles. This reads the opcodes as data, and unpickles nothing."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    for opcode, argument, _ in pickletools.genops(bytes(pickled)):
        match opcode.name:
            case "UNICODE" | "STRING" | "INT" | "LONG":
                stack.append(argument)
            case "NONE":
                stack.append(None)
            case "MARK":
                marks.append(len(stack))
            case "LIST" | "TUPLE":
                start = marks.pop()
                stack[start:] = [stack[start:]]
            case "APPEND":
                stack[-2].append(stack.pop())
            case "PUT":
                memo[argument] = stack[-1]
            case "GET":
                stack.append(memo[argument])
            case "STOP":
                break
            case _:
                raise ValueError("its column names hold Python objects, which are never loaded; save it as CSV")
    return stack.pop()
