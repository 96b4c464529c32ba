"""`pose-pipeline status`: what is fresh, and why the rest is not."""

from collections import Counter
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, print_table, progress_bar, say


def status(
    clips: ClipsArgument = None,
    files: Annotated[bool, typer.Option("--files", help="Show each file's role, or why it is not used.")] = False,
    study: StudyOption = HERE,
) -> None:
    """Show each clip's tables: fresh, stale and why, or failed and why."""
    from pose_pipeline.api.status import status

    with progress_bar() as progress:
        found = status(study, clips, files=files, progress=progress)
    if files:
        fates = [(each.path, each.role, each.recording or "", each.reason or "") for each in found.files]
        return print_table(("file", "role", "recording", "reason"), fates)
    # The list of tables can be long, so it goes last, where it pushes no column aside.
    rows = [
        (clip.path, clip.key, state, (", ".join(tables) if clip.findings[1:] else "all") + (f": {why}" if why else ""))
        for clip in found.clips
        for state, tables, why in clip.findings
    ]
    print_table(("path", "clip", "state", "tables"), rows)
    for note in found.notes:
        say(f"note: {note}")
    states = Counter(clip.state for clip in found.clips)
    say(", ".join(f"{counted(n, 'clip')} {state}" for state, n in states.items()) or "There are no recordings yet.")
