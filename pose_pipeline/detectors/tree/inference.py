"""Exact max-sum inference on a `PartTree`, over one grid of score maps."""

from functools import cached_property

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.tree.distance import NO_NAN, best_source, distance_transform
from pose_pipeline.detectors.tree.part_tree import PartTree

Springs = tuple[Ints, Ints, Floats, Floats, Floats]
"""A tree's `first_spring`, `type`, `offset`, `stiffness` and `bias`, as kernels take them."""


class Beliefs:
    """The best pose through every cell, given (P, T, H, W) appearance `scores`.

    Scores of the shape (P, 1, H, W) serve all types. -inf forbids a cell; NaN is not allowed. Making it runs the
    upward pass. The downward pass runs when a part other than the root is first asked about.
    """

    def __init__(self, tree: PartTree, scores: Floats) -> None:
        self.tree = tree
        self._springs = (tree.first_spring, tree.type, tree.offset, tree.stiffness, tree.bias)
        self._inside = np.empty((len(tree), tree.type_count, *scores.shape[2:]), np.float32)
        self._inside[:] = scores
        self._messages = np.empty_like(self._inside)
        for part in tree.top_down[:0:-1]:
            _send_up(self._springs, part, self._inside[part], self._messages[part])
            self._inside[tree.parents[part]] += self._messages[part]

    def max_marginals(self, part: int) -> Floats:
        """(T, H, W) the score of the best pose that has `part` of that type in that cell."""
        return self._inside[part] if part == self.tree.root else self._downward[0][part]

    def decode(self, part: Ints, x: Ints, y: Ints) -> Ints:
        """(N, P, 3) x, y and type of every part in the best pose through each (part, x, y).

        Each of those cells must have a max-marginal above -inf.
        """
        part = np.array(part, np.int64)
        from_root = bool((part == self.tree.root).all())
        marginals, contexts = (self._inside, self._inside) if from_root else self._downward
        poses = np.full((len(part), len(self.tree), 3), -1, np.int64)
        poses[np.arange(len(part)), part] = np.stack([x, y, marginals[part, :, y, x].argmax(axis=1)], axis=1)
        if not from_root:
            _decode_up(self._springs, self.tree.parents, contexts, contexts.max(axis=(2, 3)), part, poses)
        ceilings = self._inside.max(axis=(2, 3))
        _decode_down(self._springs, self.tree.parents, self.tree.top_down, self._inside, ceilings, poses)
        return poses

    @cached_property
    def _downward(self) -> tuple[Floats, Floats]:
        """Max-marginals, and each part's context: the best score outside its subtree, for each state of its parent."""
        marginals, contexts = np.empty_like(self._inside), self._messages
        marginals[self.tree.root] = contexts[self.tree.root] = self._inside[self.tree.root]
        for part in self.tree.top_down[1:]:
            context = contexts[part]
            np.subtract(marginals[self.tree.parents[part]], context, out=context, where=context > -np.inf)
            _send_down(self._springs, part, context, marginals[part])
            marginals[part] += self._inside[part]
        return marginals, contexts


@njit(cache=True, nogil=True, fastmath=NO_NAN)
def _raise_to(target: Floats, source: Floats, bias: np.float32) -> None:
    """target = max(target, source + bias)."""
    if bias > -np.inf:
        flat_target, flat_source = target.reshape(target.size), source.reshape(source.size)
        for i in range(len(flat_target)):
            flat_target[i] = max(flat_target[i], flat_source[i] + bias)


@njit(cache=True, nogil=True)
def _send_up(springs: Springs, part: int, inside: Floats, message: Floats) -> None:
    """message(parent type, p) = max over springs and q of inside(spring's type, q) + the spring's score."""
    first_spring, types, offset, stiffness, bias = springs
    message.fill(-np.inf)
    spread = np.empty(inside.shape[1:], np.float32)
    for spring in range(first_spring[part], first_spring[part + 1]):
        distance_transform(inside[types[spring]], offset[spring], stiffness[spring], spread)
        for parent_type in range(len(message)):
            _raise_to(message[parent_type], spread, bias[spring, parent_type])


@njit(cache=True, nogil=True)
def _send_down(springs: Springs, part: int, context: Floats, outside: Floats) -> None:
    """outside(type, q) = max over the type's springs, parent types and p of context(parent type, p) + spring score."""
    first_spring, types, offset, stiffness, bias = springs
    outside.fill(-np.inf)
    spread, reverse = np.empty(context.shape[1:], np.float32), np.empty(2)
    for spring in range(first_spring[part], first_spring[part + 1]):
        spread.fill(-np.inf)
        for parent_type in range(len(context)):
            _raise_to(spread, context[parent_type], bias[spring, parent_type])
        reverse[0], reverse[1] = -offset[spring, 0], -offset[spring, 1]
        distance_transform(spread, reverse, stiffness[spring], spread)
        _raise_to(outside[types[spring]], spread, np.float32(0))


@njit(cache=True, nogil=True)
def _decode_up(springs: Springs, parents: Ints, contexts: Floats, ceilings: Floats, starts: Ints, poses: Ints) -> None:
    """Place the ancestors of each pose's starting part: the argmax of `_send_down`, found again where it is needed."""
    first_spring, types, offset, stiffness, bias = springs
    for n in range(len(poses)):
        part, pose = starts[n], poses[n]
        while parents[part] >= 0:
            parent, best = parents[part], -np.inf
            for spring in range(first_spring[part], first_spring[part + 1]):
                x, y = pose[part, 0] - offset[spring, 0], pose[part, 1] - offset[spring, 1]
                for kind in range(bias.shape[1]):
                    gain = bias[spring, kind]
                    if types[spring] == pose[part, 2] and gain > -np.inf:
                        value, column, row = best_source(
                            contexts[part, kind], ceilings[part, kind], x, y, stiffness[spring], best - gain
                        )
                        if column >= 0:
                            best, pose[parent, 0], pose[parent, 1], pose[parent, 2] = value + gain, column, row, kind
            part = parent


@njit(cache=True, nogil=True)
def _decode_down(
    springs: Springs, parents: Ints, top_down: Ints, inside: Floats, ceilings: Floats, poses: Ints
) -> None:
    """Place every part that is not yet placed, given its parent: the argmax of `_send_up`."""
    first_spring, types, offset, stiffness, bias = springs
    for n in range(len(poses)):
        pose = poses[n]
        for part in top_down:
            if pose[part, 2] >= 0:
                continue
            parent, best = parents[part], -np.inf
            for spring in range(first_spring[part], first_spring[part + 1]):
                kind, gain = types[spring], bias[spring, pose[parent, 2]]
                if gain > -np.inf:
                    x, y = pose[parent, 0] + offset[spring, 0], pose[parent, 1] + offset[spring, 1]
                    value, column, row = best_source(
                        inside[part, kind], ceilings[part, kind], x, y, stiffness[spring], best - gain
                    )
                    if column >= 0:
                        best, pose[part, 0], pose[part, 1], pose[part, 2] = value + gain, column, row, kind
