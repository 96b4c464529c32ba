"""Choosing a few varied frames that represent a whole video."""

from collections.abc import Callable, Iterable

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.threads import Item, Result

_COMPONENTS = 24
_ROUNDS = 10


def sample_evenly(
    items: Iterable[Item], least: int, describe: Callable[[Item], Result], expected: int = 0
) -> list[Result]:
    """Describe between `least` and twice as many evenly spaced items, in one pass over a stream.

    Give the stream's least length as `expected` if it is known, to avoid describing items that are later dropped.
    """
    kept: list[Result] = []
    spacing = max(expected // least, 1)
    for index, item in enumerate(items):
        if index % spacing == 0:
            kept.append(describe(item))
            if len(kept) == 2 * least:
                kept, spacing = kept[::2], 2 * spacing
    return kept


def representatives(features: Floats, count: int) -> Ints:
    """The rows, in order, that lie nearest the centres of `count` clusters of (N, D) `features`; all, if too few."""
    if len(features) <= count:
        return np.arange(len(features))
    centred = features - features.mean(axis=0)
    squares, directions = np.linalg.eigh(centred @ centred.T)
    points = directions[:, -_COMPONENTS:] * np.sqrt(np.maximum(squares[-_COMPONENTS:], 0))

    # k-means is seeded with the farthest points, so that a rare kind of frame gets a cluster of its own.
    seeds, gap = [], np.linalg.norm(points, axis=1)
    for _ in range(count):
        seeds.append(int(gap.argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[seeds[-1]], axis=1))
    centres = points[seeds]
    for _ in range(_ROUNDS):
        distance = (centres**2).sum(axis=1)[:, None] - 2 * centres @ points.T + (points**2).sum(axis=1)
        member = distance.argmin(axis=0) == np.arange(count)[:, None]
        sizes = member.sum(axis=1)[:, None]
        centres = np.where(sizes > 0, member @ points / np.maximum(sizes, 1), centres)
    chosen = []
    for row in distance:
        chosen.append(int(row.argmin()))
        distance[:, chosen[-1]] = np.inf
    return np.sort(chosen)
