"""What the subcommands share: the study option, messages, progress bars and tables."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pose_pipeline.core.progress import Progress

if TYPE_CHECKING:
    import rich.progress

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
ClipsArgument = Annotated[list[str] | None, typer.Argument(help="Only these: keys, paths, folders or patterns.")]
HERE = Path()


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bars() -> "rich.progress.Progress":
    """Progress bars on standard error, which vanish when done and draw nothing unless it is a terminal."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    return progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show one bar with the latest progress report. A total of 0 means that it is not known."""
    with bars() as shown:
        task = shown.add_task("", total=None)
        yield lambda activity, done, total: shown.update(
            task, description=activity, completed=done, total=total or None
        )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on standard output, never cut short. Numbers stand to the right."""
    listed = list(rows)
    cells = [list(header), *([_cell(value) for value in row] for row in listed)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(row[place]) in (int, float) for row in listed) for place in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        aligned = zip(row, widths, numeric, strict=True)
        print("  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in aligned).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.1 or value == 0 else f"{value:.3g}"
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    text = "NULL" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]
