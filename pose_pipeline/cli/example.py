"""`pose-pipeline example`: recordings to follow the tutorial with."""

from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import say


def example(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder to put them in.")]) -> None:
    """Render the tutorial's open-field recordings, with a network's predictions and a spreadsheet of genotypes."""
    from pose_pipeline.demo.open_field import render_experiment

    render_experiment(folder)
    say(f"Rendered the recordings in {folder / 'videos'}; their genotypes are in {folder / 'genotypes.csv'}")
