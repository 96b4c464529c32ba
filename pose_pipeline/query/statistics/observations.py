"""One metric's values in one design, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Self

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints

Term = tuple[int, ...]
"""The factors of a main effect or an interaction, by index. The empty term is the mean."""


@dataclass(frozen=True)
class Observations:
    """There is at most one value for each animal and combination of levels."""

    factors: Sequence[str]
    level_names: Sequence[Sequence[str]]
    levels: Ints
    """(N, factors) indices into `level_names`."""
    animal: Ints
    """(N,) the animals, numbered from 0."""
    value: Floats

    @classmethod
    def of(
        cls, factors: Sequence[str], animals: Sequence[str], levels: Sequence[Sequence[str]], figures: Sequence[float]
    ) -> Self:
        """`animals`, `levels` and `figures` have an item for each observation."""
        names = [sorted(set(own), key=_natural_order) for own in zip(*levels, strict=True)]
        indices = [[own.index(level) for own, level in zip(names, cell, strict=True)] for cell in levels]
        return cls(factors, names, np.array(indices), _numbered(np.array(animals)), np.array(figures, float))

    @property
    def animal_count(self) -> int:
        return int(self.animal.max(initial=-1)) + 1

    @cached_property
    def within(self) -> Term:
        """The factors of which some animal has more than one level."""
        pairs = (np.unique(self.animal * len(self.level_names[i]) + own) for i, own in enumerate(self.levels.T))
        return tuple(factor for factor, own in enumerate(pairs) if len(own) > self.animal_count)

    @property
    def between(self) -> Term:
        return tuple(factor for factor in range(len(self.factors)) if factor not in self.within)

    @property
    def is_complete(self) -> Bools:
        """For each animal, whether it has every combination of the `within` factors' levels."""
        return np.bincount(self.animal) == prod(len(self.level_names[factor]) for factor in self.within)

    def of_complete_animals(self) -> Self:
        kept = self.is_complete[self.animal]
        return replace(self, levels=self.levels[kept], animal=_numbered(self.animal[kept]), value=self.value[kept])

    def is_rounding(self, variance: float) -> bool:
        """Whether a variance is so small beside the values that it is none."""
        return bool(variance <= (1e-9 * np.abs(self.value).max()) ** 2)


def terms_of(factors: Sequence[int]) -> list[Term]:
    """The mean, each main effect, and each interaction."""
    return [term for size in range(len(factors) + 1) for term in combinations(factors, size)]


def _numbered(labels: np.ndarray) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _natural_order(level: str) -> tuple[float, str]:
    """Day 2 comes before day 10."""
    return float(level) if level.replace(".", "", 1).isdecimal() else np.inf, level
