"""`pose-pipeline ui`: Dagster's web UI and daemon."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, say


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to serve on.")] = 3000, study: StudyOption = HERE
) -> None:
    """Open Dagster's web UI on 127.0.0.1, and ingest recordings as they arrive."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # A shell starts a background job with SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say("Starting Dagster…")
        from pose_pipeline.orchestration.local.services import serve
        from pose_pipeline.study.study import Study

        serve(Study(study), port, say)
    say("Stopped. Unfinished work goes on at the next `ui` or `run`.")
