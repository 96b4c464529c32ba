"""Text files. They are UTF-8, with or without a byte-order mark."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pose_pipeline.core.errors import UserError

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def opened_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        with path.open(encoding="utf-8", errors="surrogateescape") as file:
            line = next((number for number, text in enumerate(file, 1) if _UNDECODED_BYTE.search(text)), 1)
        raise UserError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8 (in Excel, CSV UTF-8)") from None
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: Path) -> str:
    with opened_text(path) as file:
        return file.read()
