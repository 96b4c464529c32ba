"""`pose-pipeline status`: what is fresh, and why the rest is not."""

from collections import Counter
from typing import TYPE_CHECKING

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, print_table, progress_bar, say

if TYPE_CHECKING:
    from pose_pipeline.pipeline.freshness.plan import ClipPlan

_GONE = "without source"


def status(clips: ClipsArgument = None, study: StudyOption = HERE) -> None:
    """Show each clip's tables: fresh, stale and why, or failed and why."""
    from pose_pipeline.pipeline.freshness.plan import plan_study
    from pose_pipeline.pipeline.freshness.relocation import as_moved, moves
    from pose_pipeline.pipeline.study import Study

    opened = Study(study)
    moved = moves(opened, opened.clips.values())
    with progress_bar() as progress:
        plans = plan_study(opened, progress=progress, keys=as_moved(opened.chosen(clips), moved))
    rows = [
        (plan.path, plan.key, state, f"{tables}: {reason}" if reason else tables)
        for plan in plans
        for state, tables, reason in _findings(plan, opened.paths[moved[plan.key]] if plan.key in moved else None)
    ]
    # The list of tables can be long, so it goes last, where it pushes no column aside.
    print_table(("path", "clip", "state", "tables"), rows)
    for note in opened.notes:
        say(f"note: {note}")
    states = Counter(_GONE if plan.state == "source_missing" else plan.state for plan in plans)
    say(
        ", ".join(f"{counted(count, 'clip')} {state}" for state, count in states.items())
        or "There are no recordings yet."
    )


def _findings(plan: "ClipPlan", moved_from: str | None) -> list[tuple[str, str, str | None]]:
    """A state, its tables and its reason, for each group of the clip's tables that are alike."""
    if moved_from:
        return [("moved", "all", f"from {moved_from}; its tables follow at the next run")]
    if state := {"complete": "fresh", "source_missing": _GONE}.get(plan.state):
        return [(state, "all", plan.reason)]
    found = plan.findings()
    return [
        (_GONE if state == "kept" else state, ", ".join(names) if len(found) > 1 else "all", reason)
        for state, names, reason in found
    ]
