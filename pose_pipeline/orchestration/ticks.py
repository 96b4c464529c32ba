"""What the sensors and the schedule share: opening the study, and the wording of a tick."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import ClipPlan
from pose_pipeline.study.cache.signatures import Budget
from pose_pipeline.study.study import Study

TICK_S = 5
_HASHING_S = 0.5
"""A tick must answer quickly, so it leaves any more hashing to the runs."""
_MOST_LISTED = 10


@contextmanager
def study_for_tick(folder: Path) -> Iterator[Study]:
    """A mistake in the study's files fails the tick, with its message."""
    try:
        yield Study(folder, Budget(_HASHING_S))
    except UserError as error:
        raise dg.Failure(str(error)) from None


def listed(heading: str, plans: Sequence[ClipPlan]) -> str:
    """A sentence that counts the clips, and names the first few with their reasons."""
    named = [f"{plan.path} ({plan.reason})" if plan.reason else plan.path for plan in plans[:_MOST_LISTED]]
    more = f"; and {len(plans) - len(named):,} more" if len(plans) > len(named) else ""
    return f"{heading} ({len(plans):,} {'clip' if len(plans) == 1 else 'clips'}): {'; '.join(named)}{more}."
