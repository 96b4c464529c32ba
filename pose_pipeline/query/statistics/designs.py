"""Which columns of the metadata are an experiment's factors, and which of them can be tested together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from pose_pipeline.formats.spreadsheet.cells import column_name
from pose_pipeline.study.recordings.metadata import LIFELONG, MEANINGFUL
from pose_pipeline.study.settings.analysis import MOST_FACTORS

_NO_FACTORS = ("path", "track", "animal", "camera", *MEANINGFUL)
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Track:
    animal: str
    is_named: bool
    levels: dict[str, str] = field(default_factory=dict)
    """Its value in each column of the metadata that is not blank."""


@dataclass(frozen=True)
class Design:
    factors: list[str]
    problem: str | None = None
    """Why it cannot be tested."""


def tracks_of(groups: Iterable[Mapping[str, Any]]) -> list[Track]:
    """Gather the rows of `track_groups`, joined to `track_animals`, by track."""
    tracks: dict[tuple[str, str], Track] = {}
    for row in groups:
        track = tracks.setdefault((row["clip"], row["track"]), Track(row["animal"], row["named"]))
        if row["level"] is not None:
            track.levels[row["factor"]] = row["level"]
    return list(tracks.values())


def designs_for(tracks: Sequence[Track], columns: Sequence[str], asked: Sequence[str] | None) -> list[Design]:
    """The design of the `asked` factors. Otherwise each grouping column joins the first design that it crosses."""
    if not tracks:
        return [Design([], "no recording has figures yet")]
    if problem := next(_shared_names(tracks), None):
        return [Design([], problem)]
    if asked:
        return [_asked_design(tracks, columns, list(dict.fromkeys(map(column_name, asked))))]
    designs: list[list[str]] = []
    for name in (name for name in columns if name not in _NO_FACTORS and _makes_groups(tracks, name)):
        if design := next((each for each in designs if _crosses(tracks, each, name)), None):
            design.append(name)
        else:
            designs.append([name])
    return [*map(Design, designs)] or [Design([], "no column of the metadata sorts the animals into groups")]


def _asked_design(tracks: Sequence[Track], columns: Sequence[str], factors: list[str]) -> Design:
    for name in factors:
        if name not in columns:
            return Design(factors, f"analysis.factors in pose.yaml names {name!r}, but the metadata has no such column")
        if name in ("path", "track", "animal") or not 2 <= len(_animals_by_cell(tracks, [name])) <= _MOST_LEVELS:
            return Design(factors, f"{name} does not sort the animals into 2 to {_MOST_LEVELS} groups")
    if not _animals_by_cell(tracks, factors):
        return Design(factors, "no animal has a value in each of these columns")
    return Design(factors)


def _shared_names(tracks: Sequence[Track]) -> Iterator[str]:
    """Mice that are numbered from 1 in each genotype would otherwise be tested as if each had both genotypes."""
    for name in LIFELONG:
        values = defaultdict(set)
        for track in tracks:
            if track.is_named and name in track.levels:
                values[track.animal].add(track.levels[name])
        for animal in sorted(animal for animal, own in values.items() if len(own) > 1):
            yield f"animal {animal!r} has more than one {name}; give each animal its own name in the metadata"


def _animals_by_cell(tracks: Sequence[Track], factors: Sequence[str]) -> Counter[tuple[str, ...]]:
    """How many animals have each combination of the factors' levels."""
    given = (track for track in tracks if all(name in track.levels for name in factors))
    seen = {(track.animal, tuple(track.levels[name] for name in factors)) for track in given}
    return Counter(cell for _, cell in seen)


def _makes_groups(tracks: Sequence[Track], name: str) -> bool:
    """A weight or a date of birth makes no groups, since most of its values belong to one animal."""
    sizes = _animals_by_cell(tracks, [name]).values()
    return len(sizes) == 2 or (2 < len(sizes) <= _MOST_LEVELS and 2 * sum(size > 1 for size in sizes) > len(sizes))


def _crosses(tracks: Sequence[Track], factors: Sequence[str], name: str) -> bool:
    """Whether the column can join the factors: it loses no track, and every combination has two animals."""
    if len(factors) == MOST_FACTORS or any((name in each.levels) != (factors[0] in each.levels) for each in tracks):
        return False
    cells = _animals_by_cell(tracks, [*factors, name])
    combinations = prod(len(set(levels)) for levels in zip(*cells, strict=True))
    return len(cells) == combinations and min(cells.values()) > 1
