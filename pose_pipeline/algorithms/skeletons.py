"""Completing a skeleton to what the algorithms need: a rooted tree, and mirror pairs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_mean, known_quantile, lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.skeleton import Skeleton

POSES_SAMPLED = 500
RARELY_SEEN = 0.7
"""A keypoint is rarely seen if it is in fewer poses than this share of the typical keypoint's."""
STILL = 0.1
"""A keypoint is still if its range is below this share of the widest keypoint's range."""
JOINTS_ABOVE = {
    "elbow": "shoulder",
    "wrist": "elbow",
    "knee": "hip",
    "ankle": "knee",
    "heel": "ankle",
    "foot": "ankle",
    "toe": "ankle",
}
"""The joint from which each joint of a limb hangs. A hand that rests by a hip would otherwise be linked to it."""


def complete_skeleton(skeleton: Skeleton, points: Floats) -> Skeleton:
    """The skeleton as a rooted tree with mirror pairs, given (N, K, 2) example poses (NaN where missing; N may be 0).

    A stated tree and stated pairs are kept. Otherwise the tree keeps as many stated edges as it can, then the bones
    that the names imply, and joins the rest by the keypoints that stay close together at a steady distance. It is
    rooted at a central keypoint. Nothing else hangs from a keypoint that is rarely seen or independent of the body.
    """
    skeleton = replace(skeleton, mirror_pairs=skeleton.mirror_pairs or mirror_pairs_from_names(skeleton.keypoints))
    if skeleton.is_tree:
        return skeleton
    sample = np.asarray(points, np.float32)[:: len(points) // POSES_SAMPLED + 1]
    distance, spread = _distances(sample, np.array(skeleton.mirrored))
    loose = _loose(sample, distance, spread)
    reach = np.nan_to_num(distance + spread, nan=np.fmax.reduce(distance + spread, axis=None, initial=0))
    side = np.zeros(len(skeleton))
    side[np.array(skeleton.mirror_pairs, int).reshape(-1, 2)] = -1, 1
    bones = _named_bones(skeleton.keypoints, side)
    in_limb = np.isin(np.arange(len(skeleton)), [child for _, child in bones])
    root = int(np.lexsort((reach[:, ~loose].sum(axis=1), in_limb, side != 0, loose))[0])
    # Each tier of edges is used only when the tiers below it offer none. Rows are parents and columns are children.
    crossing = (side[:, None] != 0) & (side[:, None] != side)
    starts_limb = np.isin(np.arange(len(skeleton)), [parent for parent, _ in bones])
    tier = 2 + crossing + 2 * (in_limb | (in_limb[:, None] & starts_limb)) + 4 * loose[:, None]
    for parent, child in bones:
        tier[parent, child] = 1
    for parent, child in skeleton.edges:
        tier[parent, child] = tier[child, parent] = 0
    return replace(skeleton, edges=_spanning_tree(reach + (float(reach.max()) + 1) * tier, root))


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


def _named_bones(names: Sequence[str], side: Floats) -> list[tuple[int, int]]:
    """Return the (parent, child) bones of limbs whose joints have their usual names, where only one parent fits."""
    lowered = [name.lower() for name in names]
    bones = []
    for joint, above in JOINTS_ABOVE.items():
        for child in (keypoint for keypoint, name in enumerate(lowered) if joint in name):
            parents = [keypoint for keypoint, name in enumerate(lowered) if above in name and keypoint != child]
            parents = [parent for parent in parents if side[parent] == side[child]]
            if len(parents) == 1:
                bones.append((parents[0], child))
    return bones


def _distances(points: Floats, mirrored: Ints) -> tuple[Floats, Floats]:
    """Return the (K, K) median and spread of two keypoints' distance, which are NaN if they are never seen together.

    Both sides are pooled, each pose in whichever naming is closer, so swapped sides in the examples do no harm.
    """
    middle, spread = np.full((2, len(mirrored), len(mirrored)), np.nan)
    for keypoint in np.flatnonzero((mirrored >= np.arange(len(mirrored))) & (len(points) > 0)):
        own = lengths(points - points[:, keypoint, None])
        opposite = lengths(points - points[:, mirrored[keypoint], None])[:, mirrored]
        pooled = known_mean(np.stack([own, opposite]), axis=0)
        pooled = np.where(pooled[:, mirrored] < pooled, pooled[:, mirrored], pooled)
        low, median, high = (known_quantile(pooled, share) for share in (0.1, 0.5, 0.9))
        middle[keypoint], spread[keypoint] = median, high - low
        middle[mirrored[keypoint]], spread[mirrored[keypoint]] = median[mirrored], (high - low)[mirrored]
    return middle, spread


def _loose(points: Floats, distance: Floats, spread: Floats) -> Bools:
    """(K,) whether a keypoint is rarely seen, or its distance from the body varies by more than the body measures.

    The body is the keypoints that move. The still trunk of a tethered animal keeps its distance from them, and the
    corner of an arena does not.
    """
    seen = np.isfinite(points[..., 0]).sum(axis=0)
    rare = seen < RARELY_SEEN * np.median(seen)
    roamed = np.nan_to_num(lengths(known_quantile(points, 0.9) - known_quantile(points, 0.1))) * ~rare
    body = ~rare & (roamed >= STILL * roamed.max())
    if body.sum() < 2:
        return rare
    others = np.where(np.eye(len(seen), dtype=bool), np.nan, 1)[:, body]
    body_px = known_quantile((distance[:, body] * others)[body].ravel(), 0.9)
    return np.asarray(rare | (known_quantile(spread[:, body] * others, 0.5, axis=1) > body_px))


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
