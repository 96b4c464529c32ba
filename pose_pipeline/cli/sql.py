"""`pose-pipeline sql`: DuckDB over the study's tables."""

from typing import Annotated, Literal

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, say


def sql(
    query: Annotated[str | None, typer.Argument(help="A DuckDB query. Absent: list the views.")] = None,
    format: Annotated[Literal["table", "csv", "json"], typer.Option(help="How to print the result.")] = "table",
    study: StudyOption = HERE,
) -> None:
    """Query the study's tables."""
    from pose_pipeline.cli.results import print_as_csv, print_as_json, print_as_table
    from pose_pipeline.query.answer import consistent_query, view_listing

    show = {"table": print_as_table, "csv": print_as_csv, "json": print_as_json}[format]
    if not query:
        show(view_listing(study))
        return say('\nFor the columns of one: pose-pipeline sql "DESCRIBE track_metrics"')
    with consistent_query(study, query) as answer:
        show(answer.rows)
    for note in answer.notes:
        say(f"note: {note}")
