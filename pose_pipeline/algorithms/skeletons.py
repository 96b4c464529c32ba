"""Completing a skeleton to what the algorithms need: a rooted tree, and mirror pairs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton

POSES_SAMPLED = 500


def complete_skeleton(skeleton: Skeleton, points: Floats) -> Skeleton:
    """The skeleton as a rooted tree with mirror pairs, given (N, K, 2) example poses (NaN where missing; N may be 0).

    A stated tree and stated pairs are kept. Otherwise the tree keeps as many stated edges as it can, joins the rest by
    the keypoints that stay closest together, and is rooted at a central keypoint that is seldom missing.
    """
    pairs = skeleton.mirror_pairs or mirror_pairs_from_names(skeleton.keypoints)
    if skeleton.is_tree:
        return replace(skeleton, mirror_pairs=pairs)
    sample = np.asarray(points, np.float64)[:: len(points) // POSES_SAMPLED + 1]
    reach = _reach(sample)
    seen = np.isfinite(sample[..., 0]).sum(axis=0)
    side = np.zeros(len(skeleton))
    side[np.array(pairs, int).reshape(-1, 2)] = -1, 1
    root = int(np.lexsort((reach.sum(axis=1) / (seen + 1), side != 0))[0])
    # Stated edges cost least. Edges from one side to the middle or the other side cost most, to keep it symmetric.
    cost = reach + (reach.max() + 1) * (1 + ((side[:, None] != 0) & (side[:, None] != side)))
    for parent, child in skeleton.edges:
        cost[parent, child] = cost[child, parent] = reach[parent, child]
    return replace(skeleton, edges=_spanning_tree(cost, root), mirror_pairs=pairs)


def mirror_pairs_from_names(names: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """(left, right) indices of names that differ in their side alone: earL, left_hip, leftear, forelegL1, lsho.

    Numbers may differ too (paw1LH and paw4RH) where the names are still told apart without them.
    """
    lowered = [name.lower() for name in names]
    pairs: list[tuple[int, int]] = []
    for spellings in (lowered, [re.sub(r"\d", "", name) for name in lowered]):
        index = {name: keypoint for keypoint, name in enumerate(spellings) if spellings.count(name) == 1}
        for name, left in index.items():
            right = next((index[other] for other in _right_hand_names(name) if other in index), None)
            if right is not None and not any({left, right} & set(pair) for pair in pairs):
                pairs.append((left, right))
    return tuple(sorted(pairs))


def _right_hand_names(name: str) -> Iterator[str]:
    for left, right in (("left", "right"), ("l", "r")):
        for match in re.finditer(left, name):
            yield name[: match.start()] + right + name[match.end() :]


def _reach(points: Floats) -> Floats:
    """(K, K) the mean plus deviation of two keypoints' distance; the largest value if never seen together."""
    reach = np.zeros((points.shape[1],) * 2)
    together = np.zeros_like(reach)
    for keypoint in range(len(reach)):
        distance = np.ma.masked_invalid(np.linalg.norm(points - points[:, keypoint, None], axis=2))
        together[keypoint] = distance.count(axis=0)
        if together[keypoint].any():
            reach[keypoint] = (distance.mean(axis=0) + distance.std(axis=0)).filled(0)
    return np.where(together > 0, reach, reach.max())


def _spanning_tree(cost: Floats, root: int) -> tuple[tuple[int, int], ...]:
    """Prim's algorithm, which yields each edge already pointing away from the root."""
    nearest = np.full(len(cost), root)
    outside = np.arange(len(cost)) != root
    edges = []
    while outside.any():
        link = cost[nearest, np.arange(len(cost))]
        child = int(np.argmin(np.where(outside, link, np.inf)))
        edges.append((int(nearest[child]), child))
        outside[child] = False
        nearest[cost[child] < link] = child
    return tuple(edges)
