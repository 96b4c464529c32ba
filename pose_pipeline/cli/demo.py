"""`pose-pipeline demo`: a small study with known truth, from video to metrics."""

from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.run import run
from pose_pipeline.cli.shared import print_table, say


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make it.")] = Path("pose-demo"),
) -> None:
    """Render a small study with known truth, run it, and print its metrics."""
    from pose_pipeline.demo.study import ACCURACY, METRICS, render_study
    from pose_pipeline.query.connection import connect

    say(f"Rendering a study in {folder}")
    render_study(folder)
    run(study=folder)
    with connect(folder) as connection:
        for query in (METRICS, ACCURACY):
            result = connection.sql(query)
            print()
            print_table(result.columns, result.fetchall())
    say(f'\nNext: pose-pipeline sql --study {folder} "FROM poses LIMIT 5", or pose-pipeline ui --study {folder}')
