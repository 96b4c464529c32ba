"""A measured figure beside its goal."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.common import print_table


@dataclass(frozen=True)
class Figure:
    what: str
    ours: str
    beside: str = ""
    """The peer or floor, measured in the same run."""
    result: str = ""
    goal: str = ""
    met: bool | None = None
    """None for a figure that has no goal."""


def amount(value: float, unit: str) -> str:
    """To three digits, which is as far as a timing repeats."""
    return f"{float(f'{value:.3g}'):,g}{'' if unit in '×%' else ' '}{unit}"


def at_least(what: str, ours: str, beside: str, value: float, goal: float, unit: str = "×") -> Figure:
    return Figure(what, ours, beside, amount(value, unit), f"≥ {amount(goal, unit)}", value >= goal)


def at_most(what: str, ours: str, beside: str, value: float, goal: float, unit: str = "×") -> Figure:
    return Figure(what, ours, beside, amount(value, unit), f"≤ {amount(goal, unit)}", value <= goal)


def print_figures(title: str, figures: Iterable[Figure]) -> None:
    verdicts = {True: "met", False: "**missed**", None: ""}
    rows = ((each.what, each.ours, each.beside, each.result, each.goal, verdicts[each.met]) for each in figures)
    print_table(title, ("what", "ours", "beside", "result", "goal", ""), rows)
