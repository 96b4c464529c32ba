"""A callback through which long tasks report their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""It is called with the activity's name, the number of steps done, and the total number of steps."""


def silent(activity: str, done: int, total: int) -> None:
    """Ignore a progress report."""
