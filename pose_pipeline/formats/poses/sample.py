"""The start of a file, from which its format is recognised."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pose_pipeline.formats import hdf5
from pose_pipeline.formats.spreadsheet.cells import NO_SYNONYMS, Synonyms
from pose_pipeline.formats.spreadsheet.header import Header, find_header
from pose_pipeline.formats.text import opened_bytes

_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Sample:
    path: Path

    @cached_property
    def start(self) -> bytes:
        """The first bytes; none for a folder."""
        if not self.path.is_file():
            return b""
        with opened_bytes(self.path) as file:
            return file.read(_SAMPLE_BYTES)

    @property
    def is_cut(self) -> bool:
        """Whether the file goes on after `start`."""
        return len(self.start) == _SAMPLE_BYTES

    @property
    def is_hdf5(self) -> bool:
        return self.start.startswith(hdf5.SIGNATURE)

    @cached_property
    def hdf5_names(self) -> frozenset[str]:
        """The names at the top of an HDF5 file; none for another file, or one that does not open."""
        if not self.is_hdf5:
            return frozenset()
        try:
            with hdf5.opened(self.path) as file:
                return frozenset(file)
        except (OSError, RuntimeError):
            return frozenset()

    @cached_property
    def text(self) -> str:
        """The ASCII in `start`. It identifies the format even in a wrong encoding, which reading then reports."""
        return "" if self.is_hdf5 else self.start.decode("ascii", "ignore").replace("\0", "").replace("\r", "\n")

    def header(
        self, is_header: Callable[[list[str]], bool], synonyms: Synonyms = NO_SYNONYMS, by_titles: bool = False
    ) -> Header | None:
        """The first row whose names pass `is_header`, if the file reads as a table."""
        return find_header(self.path, io.StringIO(self.text), is_header, synonyms, by_titles)
