"""A structured SVM, solved by dual coordinate descent over a cache of constraints.

It minimises ½‖w‖² + Σ cost · max(0, margin − score(better) + score(worse)), where either pose may be absent.
A pose's features are sparse: one patch of HOG for one filter of each part, and a few terms for its shape.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from pose_pipeline.core.arrays import Floats, Ints

PATCH_STEP = np.float32(1 / 128)
"""Patches are cached as bytes, in this unit."""
NO_POSE = -1
_CONSTRAINT = np.dtype(
    [("better", "i8"), ("worse", "i8"), *((name, "f8") for name in ("margin", "cost", "norm", "alpha", "slack"))]
)

Cache = tuple[np.ndarray, ...]
"""The cache holds the columns of `Features`, except `fixed`."""
Weights = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Features:
    """The features of N poses, each of which scores Σ filters[filter] · patch + Σ shape[term] · value + fixed.

    `patch` is (N, P, D), `filter` is (N, P), `value` and `term` are (N, terms), and `fixed` is (N,).
    """

    patch: NDArray[np.int8]
    filter: Ints
    value: Floats
    term: Ints
    fixed: Floats


class Svm:
    """`floors` holds the least that each shape weight may be: 0 or -inf."""

    def __init__(self, filters: tuple[int, int], floors: Floats, parts: int, terms: int, capacity: int) -> None:
        self.filters = np.zeros(filters, np.float32)
        self._unclipped, self._floors = np.zeros(len(floors)), floors
        self._cache: Cache = (
            np.empty((capacity, parts, filters[1]), np.int8),
            np.empty((capacity, parts), np.int64),
            np.empty((capacity, terms)),
            np.empty((capacity, terms), np.int64),
        )
        self._scratch = (np.zeros_like(self.filters), np.zeros(len(floors)), np.full(len(floors), -np.inf))
        self._constraints = np.zeros(0, _CONSTRAINT)
        self._rng = np.random.default_rng(0)

    @property
    def shape(self) -> Floats:
        return np.maximum(self._unclipped, self._floors)

    def add(self, better: Features | None, worse: Features | None, margin: ArrayLike, cost: float) -> None:
        """Constraints that each of `better` outscores its row of `worse` by `margin`. An absent pose scores 0."""
        sides = [(name, sign, side) for name, sign, side in (("better", 1, better), ("worse", -1, worse)) if side]
        count = len(sides[0][2].fixed)
        free = self._free_rows(count * len(sides)).reshape(len(sides), count)
        new = np.zeros(count, _CONSTRAINT)
        new["better"], new["worse"], new["margin"], new["cost"] = NO_POSE, NO_POSE, margin, cost
        for (name, sign, side), rows in zip(sides, free, strict=True):
            new[name] = rows
            new["margin"] -= sign * side.fixed
            for column, values in zip(self._cache, (side.patch, side.filter, side.value, side.term), strict=True):
                column[rows] = values
        _measure(new, self._cache, self._scratch)
        self._constraints = np.concatenate([self._constraints, new])

    def forget_positives(self) -> None:
        self._keep(self._constraints["worse"] != NO_POSE)

    def solve(self, gap: float = 0.05) -> float:
        """Descend until the duality gap is the share `gap` of the objective, which is returned."""
        constraints = self._constraints
        for sweep in range(200):
            active = (constraints["alpha"] > 0) | (constraints["slack"] > -0.05) | (sweep % 5 == 0)
            _sweep(constraints, self._rng.permutation(np.flatnonzero(active)), self._cache, self._weights)
            half_norm = (np.vdot(self.filters, self.filters) + self.shape @ self.shape) / 2
            primal = half_norm + constraints["cost"] @ np.maximum(constraints["slack"], 0)
            if primal - (constraints["alpha"] @ constraints["margin"] - half_norm) <= gap * primal:
                break
        self._keep((constraints["alpha"] > 0) | (constraints["slack"] > -0.15) | (constraints["worse"] == NO_POSE))
        return float(primal)

    @property
    def _weights(self) -> Weights:
        return self.filters, self._unclipped, self._floors

    def _keep(self, kept: np.ndarray) -> None:
        _withdraw(self._constraints[~kept], self._cache, self._weights)
        self._constraints = self._constraints[kept]

    def _free_rows(self, count: int) -> Ints:
        """Return `count` free rows of the cache. When it is full, the constraints with the least slack are evicted."""
        free = np.ones(len(self._cache[0]) + 1, bool)
        free[self._constraints["better"]] = free[self._constraints["worse"]] = free[NO_POSE] = False
        if free.sum() >= count:
            return np.flatnonzero(free)[:count]
        worth = np.where(self._constraints["worse"] == NO_POSE, np.inf, self._constraints["slack"])
        self._keep(np.argsort(np.argsort(worth)) >= max(count, len(worth) // 10))
        return self._free_rows(count)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _score(row: int, cache: Cache, weights: Weights) -> float:
    (patch, filter_of, value, term), (filters, shape, floors) = cache, weights
    total = 0.0
    if row != NO_POSE:
        for part in range(patch.shape[1]):
            response, which = np.float32(0), filter_of[row, part]
            for i in range(patch.shape[2]):
                response += filters[which, i] * np.float32(patch[row, part, i])
            total += float(response * PATCH_STEP)
        for i in range(term.shape[1]):
            total += max(shape[term[row, i]], floors[term[row, i]]) * value[row, i]
    return total


@njit(cache=True, nogil=True, fastmath={"contract"})
def _step(constraint: np.void, amount: float, cache: Cache, weights: Weights) -> None:
    """w += amount · (features of the better pose − features of the worse)."""
    (patch, filter_of, value, term), (filters, shape, _) = cache, weights
    for row, signed in ((constraint["better"], amount), (constraint["worse"], -amount)):
        if row != NO_POSE and amount != 0:
            for part in range(patch.shape[1]):
                per_byte, which = np.float32(signed * PATCH_STEP), filter_of[row, part]
                for i in range(patch.shape[2]):
                    filters[which, i] += per_byte * np.float32(patch[row, part, i])
            for i in range(term.shape[1]):
                shape[term[row, i]] += signed * value[row, i]


@njit(cache=True, nogil=True)
def _sweep(constraints: np.ndarray, order: Ints, cache: Cache, weights: Weights) -> None:
    """α ← clip(α + slack / ‖features‖², 0, cost), for each constraint in turn (Hsieh et al.)."""
    for index in order:
        c = constraints[index]
        c["slack"] = c["margin"] - _score(c["better"], cache, weights) + _score(c["worse"], cache, weights)
        alpha = min(max(c["alpha"] + c["slack"] / c["norm"], 0.0), c["cost"])
        _step(c, alpha - c["alpha"], cache, weights)
        c["alpha"] = alpha


@njit(cache=True, nogil=True)
def _measure(constraints: np.ndarray, cache: Cache, zeros: Weights) -> None:
    """‖features‖², as the score under weights that equal the features."""
    for c in constraints:
        _step(c, 1.0, cache, zeros)
        c["norm"] = max(_score(c["better"], cache, zeros) - _score(c["worse"], cache, zeros), 1e-3)
        _step(c, -1.0, cache, zeros)


@njit(cache=True, nogil=True)
def _withdraw(constraints: np.ndarray, cache: Cache, weights: Weights) -> None:
    for c in constraints:
        _step(c, -c["alpha"], cache, weights)
