"""Following each animal through a section's outlines, and dividing those that hold several."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.silhouette.contact import ELLIPSE, divided, ellipses_of, fit_ellipses
from pose_pipeline.detectors.silhouette.links import Links
from pose_pipeline.detectors.silhouette.outlines import Packed, Patch
from pose_pipeline.detectors.silhouette.shapes import Shapes, measure
from pose_pipeline.detectors.silhouette.survey import Kind

MOMENTUM = 0.7
"""An animal is expected to repeat this share of its last step."""
SIZE_MEMORY = 0.9
"""In each frame alone, an animal's own size keeps this share of what it was."""


@dataclass(frozen=True, slots=True)
class Animal:
    identity: int
    ellipse: Floats
    step: Floats
    """How far it has moved since the frame before; 0 if that is not known."""
    size: Floats
    """The logs of its half axes, as they were while it was alone."""

    @property
    def expected(self) -> Floats:
        return np.concatenate([self.ellipse[:2] + MOMENTUM * self.step, self.ellipse[2:]])


@dataclass
class Follower:
    """Keeps the identities of one kind's animals from section to section. They are drawn from `numbers`."""

    kind: Kind
    numbers: Iterator[int] = field(default_factory=count)
    at_end: list[list[Animal]] | None = None
    """The animals in each outline of the last frame that was followed."""
    _hidden: list[Animal] = field(default_factory=list)

    def follow(
        self, shapes: Shapes, patches: list[Packed | None], animals: Ints, passages: Links, last_frame: int
    ) -> Iterator[tuple[int, Animal, Floats | None]]:
        """Yield each outline's row with each of its animals, and the measures of its part if the outline was divided.

        `animals` has their number in each outline, and `passages` a link for each animal that passes along it.
        """
        ellipses, targets = ellipses_of(shapes.centre, shapes.spread), defaultdict(list)
        for before, after in zip(passages.before.tolist(), passages.after.tolist(), strict=True):
            targets[before].append(after)
        arriving: dict[int, list[Animal]] = defaultdict(list)
        for row, came in enumerate(self.at_end or []):
            arriving[row] = [replace(each, step=0 * each.step) for each in came[: animals[row]]]
            self._hidden += came[animals[row] :]
        last = int(np.searchsorted(shapes.frame, last_frame))
        self.at_end = [[] for _ in range(last, len(shapes))]
        for row in np.flatnonzero(animals).tolist():
            came, packed = arriving.pop(row, []), patches[row]
            if animals[row] > 1 and packed:
                patch = Patch.unpacked(packed)
                members = self._placed(came, fit_ellipses(patch, *self._expectation(came, animals[row])))
                for animal, part in zip(members, divided(patch, np.array([m.ellipse for m in members])), strict=True):
                    if part is not None:
                        yield row, animal, measure(part, self.kind.outliner.radius)
            else:
                members = self._placed(came, ellipses[[row] * animals[row]])
                if len(members) == 1:
                    size = SIZE_MEMORY * members[0].size + (1 - SIZE_MEMORY) * ellipses[row, 3:]
                    members = [replace(members[0], size=size)]
                yield row, members[0], None
            if row >= last:
                self.at_end[row - last] = members
            else:
                self._pass_on(members, targets.pop(row, []), shapes, arriving)

    def _expectation(self, came: list[Animal], number: int) -> tuple[Floats, Floats]:
        sizes = [each.size for each in came] + [self.kind.usual_size] * (number - len(came))
        return np.array([each.expected for each in came]).reshape(-1, ELLIPSE), np.array(sizes)

    def _placed(self, came: list[Animal], ellipses: Floats) -> list[Animal]:
        """The animals that came are at the first of the ellipses, and newcomers at the rest."""
        placed = []
        for animal, ellipse in zip(came, ellipses, strict=False):
            step = ellipse[:2] - animal.ellipse[:2]
            placed.append(Animal(animal.identity, ellipse, step * (step @ step < self.kind.length**2), animal.size))
        return placed + [self._newcomer(ellipse) for ellipse in ellipses[len(came) :]]

    def _newcomer(self, ellipse: Floats) -> Animal:
        """It is the animal that vanished nearest to this place, if any is out of sight."""
        if not self._hidden:
            return Animal(next(self.numbers), ellipse, np.zeros(2), self.kind.usual_size)
        nearest = np.argmin([lengths(each.ellipse[:2] - ellipse[:2]) for each in self._hidden])
        return replace(self._hidden.pop(int(nearest)), ellipse=ellipse, step=np.zeros(2))

    def _pass_on(
        self, members: list[Animal], rows: list[int], shapes: Shapes, arriving: dict[int, list[Animal]]
    ) -> None:
        """Send the members to the outlines at the ends of their passages. Those left over vanish."""
        if len(members) == len(rows) and len(set(rows)) == 1:
            arriving[rows[0]] += members
            return
        places = np.array([each.expected[:2] for each in members])
        going, slots = linear_sum_assignment(lengths(places[:, None] - shapes.centre[rows]) ** 2)
        for member, slot in zip(going, slots, strict=True):
            arriving[rows[slot]].append(members[member])
        self._hidden += [each for index, each in enumerate(members) if index not in going]
