"""The shape model of a part model: each part's parent, and the springs that join them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.core.arrays import Floats, Ints


@dataclass(frozen=True)
class PartTree:
    """P parts, each of up to T types, joined by S springs. Build it with `of`.

    A spring ties one type of one part to the part's parent. With d the part's cell less its parent's, it scores

        bias[parent's type] − Σ stiffness · (d − offset)²    over x and y.

    A pose scores the sum of its parts' appearance and of the best spring on each edge. A type may have several
    springs (one for each type of the parent, say); a type that has none is never chosen.
    """

    parents: Ints
    """(P,) each part's parent; -1 for the root."""
    part: Ints
    """(S,) the part that the spring holds, in rising order."""
    type: Ints
    """(S,) that part's type."""
    offset: Floats
    """(S, 2) x and y of the part from its parent when the spring is at rest, in cells."""
    stiffness: Floats
    """(S, 2) the cost per cell² of stretching the spring in x and y. It is above 0."""
    bias: Floats
    """(S, T) for each type of the parent; -inf where the two do not go together."""

    @classmethod
    def of(
        cls,
        parents: ArrayLike,
        *,
        part: ArrayLike,
        type: ArrayLike,
        offset: ArrayLike,
        stiffness: ArrayLike,
        bias: ArrayLike,
    ) -> "PartTree":
        """A tree from springs in any order. `type` and `stiffness` broadcast."""
        order = np.argsort(part, kind="stable")
        count = len(order)
        tree = cls(
            parents=np.array(parents, np.int64),
            part=np.asarray(part, np.int64)[order],
            type=np.broadcast_to(np.asarray(type, np.int64), count)[order],
            offset=np.asarray(offset, np.float64).reshape(count, 2)[order],
            stiffness=np.broadcast_to(np.asarray(stiffness, np.float64), (count, 2))[order],
            bias=np.asarray(bias, np.float32)[order],
        )
        # The kernels check no bounds, and a model file may hold anything.
        if np.count_nonzero(tree.parents < 0) != 1 or len(tree.top_down) != len(tree):
            raise ValueError("the parts do not form one tree")
        if not np.array_equal(np.unique(tree.part), np.sort(tree.top_down[1:])):
            raise ValueError("every part but the root needs a spring")
        if tree.bias.ndim != 2 or not np.isin(tree.type, np.arange(tree.type_count)).all():
            raise ValueError("bias needs a column for every type")
        if not ((np.abs(tree.offset) < 1024).all() and (tree.stiffness > 0).all() and (tree.bias < np.inf).all()):
            raise ValueError("a spring's offset, stiffness or bias is out of range")
        return tree

    def chain(self, parts: Sequence[int]) -> "PartTree":
        """The tree of `parts` alone, each of which is the child of the one before."""
        first = self.first_spring
        rows = [spring for part in parts[1:] for spring in range(first[part], first[part + 1])]
        renumbered = np.repeat(np.arange(1, len(parts)), np.diff(first)[list(parts[1:])])
        parents = np.arange(len(parts)) - 1
        return PartTree(parents, renumbered, self.type[rows], self.offset[rows], self.stiffness[rows], self.bias[rows])

    def __len__(self) -> int:
        return len(self.parents)

    @property
    def type_count(self) -> int:
        return self.bias.shape[1]

    @property
    def root(self) -> int:
        return int(self.top_down[0])

    @cached_property
    def top_down(self) -> Ints:
        """(P,) the parts, every parent before its children."""
        order = list(np.flatnonzero(self.parents < 0))
        for part in order:
            order.extend(np.flatnonzero(self.parents == part))
        return np.array(order, np.int64)

    @cached_property
    def first_spring(self) -> Ints:
        """(P + 1,) part p has the springs from `first_spring[p]` up to `first_spring[p + 1]`."""
        return np.searchsorted(self.part, np.arange(len(self) + 1))
