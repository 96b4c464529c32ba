"""Naming tracks, after the pose file where it agrees with the tracking, and after a person's corrections."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count as counting

import numpy as np

from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.numerics.geometry import centres, lengths
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.errors import UserError


@dataclass(frozen=True)
class Correction:
    """The subject nearest (x, y) in this frame has this name from then on."""

    frame: int
    x: float
    y: float
    name: str
    place: str = "a correction"
    """The file and line of the correction, for messages."""


@dataclass(frozen=True)
class Naming:
    names: tuple[str, ...]
    since: Ints
    """(C,) the frames from which each row of `table` holds."""
    table: Ints
    """(C, subjects) indices into `names`."""

    def of(self, subject: Ints, frame: Ints) -> Ints:
        """Return each subject's index into `names` at each frame, or -1 for subject -1."""
        return np.where(subject < 0, -1, self.table[np.searchsorted(self.since, frame, "right") - 1, subject])


def name_subjects(
    windows: Iterable[Trajectories],
    file_names: Sequence[str] = (),
    corrections: Sequence[Correction] = (),
    count: int | None = None,
    reach: int = 0,
) -> Naming:
    """Name the tracks of `windows`. A correction in a frame without subjects looks up to `reach` frames away."""
    corrections = sorted(corrections, key=lambda each: each.frame)
    votes: Counter[tuple[int, int]] = Counter()
    nearest = [(np.inf, -1)] * len(corrections)
    for rows in windows:
        votes.update(zip(rows.track.tolist(), rows.identity.tolist(), strict=True))
        nearest = [min(best, _nearest(rows, each, reach)) for best, each in zip(nearest, corrections, strict=True)]
    periods = {0: _first_names(votes, file_names)}
    chosen = set()
    for correction, (_, subject) in zip(corrections, nearest, strict=True):
        if subject < 0:
            raise UserError(f"{correction.place}: nobody is tracked in or near frame {correction.frame}")
        now = periods[correction.frame] = list(periods[max(periods)])
        old, new = now[subject], correction.name
        if new in now:
            now[now.index(new)] = old
        now[subject] = new
        if count and len({name for names in periods.values() for name in names}) > count:
            if old in chosen:
                raise UserError(f"{correction.place}: {new!r} would be one name more than the count of {count}")
            # Keeping the old name would exceed the count, so the subject gets the new one in the whole clip.
            periods = {since: [new if name == old else name for name in names] for since, names in periods.items()}
        chosen.add(new)
    names = tuple(dict.fromkeys(name for names in periods.values() for name in names))
    table = [[*map(names.index, period), -1] for period in periods.values()]
    return Naming(names, np.array(list(periods)), np.array(table))


def _nearest(rows: Trajectories, correction: Correction, reach: int) -> tuple[float, int]:
    near = rows.between(correction.frame - reach, correction.frame + reach + 1)
    if not len(near):
        return np.inf, -1
    body = np.concatenate([near.points, centres(near.points)[:, None]], axis=1)
    distance = np.fmin.reduce(lengths(body - (correction.x, correction.y)), axis=1)
    # The person may mean a subject that is briefly unseen, so each frame of difference only adds 2 px.
    distance += 2 * np.abs(near.frame - correction.frame)
    return float(distance.min()), int(near.track[distance.argmin()])


def _first_names(votes: Counter[tuple[int, int]], file_names: Sequence[str]) -> list[str]:
    """Give each of the file's names to the subject that had it longest, and number the other subjects."""
    given: dict[int, str] = {}
    for (subject, identity), _ in votes.most_common():
        if identity >= 0 and subject not in given and file_names[identity] not in given.values():
            given[subject] = file_names[identity]
    spare = (name for number in counting() if (name := f"track_{number}") not in file_names)
    return [given.get(subject) or next(spare) for subject in range(max(votes, default=(-1, 0))[0] + 1)]
