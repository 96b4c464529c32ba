"""`pose-pipeline status`: what is fresh, and why the rest is not."""

from collections import Counter, defaultdict
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, counted, print_table, progress_bar, say


def status(
    clips: Annotated[list[str] | None, typer.Argument(help="Only these: keys, paths, folders or patterns.")] = None,
    study: StudyOption = HERE,
) -> None:
    """Show each clip's tables: fresh, stale and why, or failed and why."""
    from pose_pipeline.pipeline.freshness.plan import NEVER_COMPUTED, plan_study
    from pose_pipeline.pipeline.freshness.relocation import moves
    from pose_pipeline.pipeline.graph import STAGES
    from pose_pipeline.pipeline.study import Study

    opened = Study(study)
    chosen = {key for name in clips or [] for key in opened.keys_of(name)} or opened.paths
    with progress_bar() as progress:
        plans = [plan for plan in plan_study(opened, progress=progress) if plan.key in chosen]
    moved = moves(opened, opened.clips.values())
    plans = [plan for plan in plans if plan.key not in moved.values()]
    rows = []
    for plan in plans:
        alike: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        if plan.key in moved:
            alike["moved", f"from {opened.paths[moved[plan.key]]}; its tables follow at the next run"] = []
        elif plan.state == "source_missing":
            alike["source gone", plan.reason] = []
        else:
            for name, table in plan.tables.items():
                follows = any(plan.tables[each].state in ("stale", "failed") for each in STAGES[name].inputs)
                new = table.reason == NEVER_COMPUTED
                reason = "they come from the above" if table.state == "stale" and follows and not new else table.reason
                alike["source gone" if table.state == "kept" else table.state, reason].append(name)
        for (state, reason), tables in alike.items():
            rows.append((plan.path, plan.key, state, ", ".join(tables) if len(alike) > 1 else "all", reason or ""))
    # The list of tables can be long, so it goes last, where it pushes no column aside.
    print_table(("path", "clip", "state", "tables"), ((*row[:3], ": ".join(filter(None, row[3:]))) for row in rows))
    for note in opened.notes:
        say(f"note: {note}")
    states = Counter(plan.state.replace("_", " ") for plan in plans)
    say(
        ", ".join(f"{counted(count, 'clip')} {state}" for state, count in states.items())
        or "There are no recordings yet."
    )
