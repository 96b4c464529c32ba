"""Text files. They are UTF-8, with or without a byte-order mark, and gzipped if their name ends in `.gz`."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from pose_pipeline.core.errors import UserError

GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def opened_bytes(path: Path) -> BinaryIO:
    return cast(BinaryIO, gzip.open(path)) if is_gzipped(path) else path.open("rb")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def opened_text(path: Path) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(opened_bytes(path), "utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        with io.TextIOWrapper(opened_bytes(path), "utf-8", "surrogateescape") as file:
            line = next((number for number, text in enumerate(file, 1) if _UNDECODED_BYTE.search(text)), 1)
        raise UserError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8 (in Excel, CSV UTF-8)") from None
    except GZIP_ERRORS as error:
        raise UserError(f"{path}: damaged or cut short: {error}") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: Path) -> str:
    with opened_text(path) as file:
        return file.read()
