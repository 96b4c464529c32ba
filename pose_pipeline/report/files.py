"""The files of a report: what they are called, and which of those in its folder it may replace or remove."""

import base64
import html
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from pose_pipeline.core.files import replacing, when_free
from pose_pipeline.study.cache.signatures import fingerprint

_MOST_NAME_BYTES = 80
_SHOWN_FIGURE = re.compile(r'href="figures/(?:[^"/]+/)?([^"/]+)".*?<img src="data:image/svg\+xml;base64,([^"]*)"', re.S)


@dataclass(frozen=True)
class ReportFiles:
    folder: Path
    part: str = ""
    """The name of a report on some of the clips, which shares the folder and the videos of the whole study's."""

    @property
    def page(self) -> Path:
        return self.folder / f"{self.part or 'index'}.html"

    @property
    def figures(self) -> Path:
        return self.folder / "figures" / self.part

    @property
    def videos(self) -> Path:
        return self.folder / "videos"


def part_name(paths: Sequence[str]) -> str:
    """The name of the report on the recordings at `paths`. The same recordings always give the same name."""
    more = f"-and-{len(paths) - 1}-more" if len(paths) > 1 else ""
    return f"only-{_plain(PurePosixPath(min(paths)).stem)}{more}-{fingerprint(sorted(paths))[:6]}"


def figure_name(words: str) -> str:
    """A hash keeps apart titles that would share a file name, such as those of zones `A+` and `a-`."""
    plain = _plain(words)
    return f"{plain}.svg" if plain.replace("-", " ") == words else f"{plain}-{fingerprint(words)[:6]}.svg"


def _plain(words: str) -> str:
    return re.sub(r"\W+", "-", words.lower()).strip("-").encode()[:_MOST_NAME_BYTES].decode(errors="ignore")


def is_report(page: Path) -> bool:
    """Whether `write_report` wrote this page."""
    if not page.is_file():
        return False
    with page.open("rb") as file:
        start = file.read(2**12)
    return all(mark.encode() in start for mark in ('<link rel="icon" href="data:,">', " · report</title>"))


@contextmanager
def replacing_figures(files: ReportFiles, figures: Mapping[str, bytes]) -> Iterator[list[str]]:
    """Once the block has written the page, put `figures` in place of the old page's. Notes go to the yielded list.

    A page holds a copy of each of its figures. A file that differs from that copy is somebody's work, and is kept.
    """
    old, notes = _figures_in(files.page), list[str]()
    yield notes
    for name in sorted({*old, *figures}):
        file = files.figures / name
        found = file.read_bytes() if file.is_file() else None
        if name not in figures:
            if found == old[name]:
                when_free(file.unlink)
        elif found != figures[name]:
            if found not in (None, old.get(name)):
                notes.append(f"{file} was not as the last report left it, and is kept as {_set_aside(file).name}")
            with replacing(file, durable=False) as partial:
                partial.write_bytes(figures[name])


def _figures_in(page: Path) -> dict[str, bytes]:
    if not page.is_file():
        return {}
    with page.open(encoding="utf-8", errors="replace") as lines:
        comparisons = "".join(takewhile(lambda line: '<table id="quality"' not in line, lines))
    return {html.unescape(name): base64.b64decode(svg) for name, svg in _SHOWN_FIGURE.findall(comparisons)}


def _set_aside(file: Path) -> Path:
    names = (file.with_suffix(f".kept-{number}.svg") for number in count(1))
    free = next(name for name in names if not name.exists())
    when_free(lambda: file.rename(free))
    return free
