"""The command's entry point, and its list of subcommands."""

import io
import sys
from importlib import import_module

import typer

from pose_pipeline.cli.shared import say
from pose_pipeline.core.errors import UserError

_INTERRUPTED = 130
"""The status with which Typer exits on Ctrl-C."""
_COMMANDS = (
    "demo",
    "example",
    "init",
    "run",
    "status",
    "ui",
    "sql",
    "draw",
    "report",
    "pick_frames",
    "train",
    "predict",
    "export",
    "prune",
)
"""Each is a function in the module of the same name."""

app = typer.Typer(
    help="Recordings in, pose tables out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in _COMMANDS:
    app.command()(getattr(import_module(f"{__package__}.{_name}"), _name))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # Windows would use its own code page for a file or a pipe.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="pose-pipeline")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            say("Stopped. Tables that were finished are kept.")
        raise
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
