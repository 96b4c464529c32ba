"""Writing a file so that a reader sees the old one or the new one, never a part."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PARTIAL_SUFFIX = ".partial"
_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, *[1.0] * 15)


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block ends without an error.

    Unless `durable`, the file is not flushed to disk. A power cut may then leave it empty, which a cache can bear.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if durable:
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
        when_free(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def when_free(change: Callable[[], object]) -> None:
    """Replace, move or remove files. Windows refuses that while any program has one open, so this waits for it."""
    for wait_s in _WAITS_S:
        try:
            change()
            return
        except PermissionError as error:
            if not _is_writable(error):
                raise
            refusal = error
        time.sleep(wait_s)
    name = refusal.filename2 or refusal.filename
    raise OSError(errno.EBUSY, "another program has it open; close that, and try again", name) from None


def _is_writable(error: PermissionError) -> bool:
    """A file that is only in use lies in a folder that can be written to."""
    return not error.filename or os.access(Path(error.filename).parent, os.W_OK)
