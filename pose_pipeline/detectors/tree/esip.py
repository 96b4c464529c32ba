"""ESIP: a dummy pose in the next frame refines the extremities (Cherian et al., Eq. 4).

Each extremity makes a loop: its two joints now, and their dummies in the next frame. Giving each joint half of the
dummy's score, with its own link to the flow, opens the loop. The result is an upper bound on Eq. 4 that is exact
when both halves choose the same dummy, and it only adds to two score maps, so tree inference runs unchanged.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.tree.distance import distance_transform
from pose_pipeline.detectors.tree.inference import Beliefs
from pose_pipeline.detectors.tree.maps import ScoreMaps
from pose_pipeline.detectors.tree.part_tree import PartTree

_FORBIDDEN = -1e4  # It stands in for -inf, which interpolation would turn into NaN.


def extremities(skeleton: Skeleton, tree: PartTree, keypoint_parts: Sequence[int]) -> list[list[int]]:
    """The parts along the last bone of every limb, from the body outwards: elbow to wrist, knee to ankle.

    A skeleton without limbs, whose leaves all hang from branching joints, has each leaf as an extremity of its own.
    `keypoint_parts` gives the tree's part for each keypoint.
    """
    parents = skeleton.parents
    leaves = [keypoint for keypoint, parent in enumerate(parents) if parent >= 0 and keypoint not in parents]
    chains = []
    for leaf in leaves:
        if parents.count(parents[leaf]) == 1:
            chain = [keypoint_parts[leaf]]
            while chain[0] != keypoint_parts[parents[leaf]]:
                chain.insert(0, int(tree.parents[chain[0]]))
            chains.append(chain)
    return chains or [[keypoint_parts[leaf]] for leaf in leaves]


def with_dummy_pose(
    tree: PartTree,
    chains: Sequence[Sequence[int]],
    maps: ScoreMaps,
    next_maps: ScoreMaps,
    flow: Callable[[Floats], Floats],
    weight: float,
) -> ScoreMaps:
    """`maps` with the dummy's best score added at both ends of each of the `chains` from `extremities`.

    `next_maps` are the next frame's, with cells of the same size; they may cover another region. `flow` gives the
    motion in pixels at (H, W, 2) points, with NaN for none. `weight` is the cost of missing the flow, per cell².
    """
    height, width = maps.scores.shape[2:]
    points = maps.to_pixels(np.dstack(np.meshgrid(np.arange(width), np.arange(height))))
    arrival = next_maps.to_cells(points + np.nan_to_num(flow(points))).astype(np.float32)
    scores = maps.scores.copy()
    for chain in chains:
        dummy = Beliefs(tree.chain(chain), next_maps.scores[list(chain)])
        ends = {0, len(chain) - 1}
        for end in ends:
            share = np.maximum(dummy.max_marginals(end).max(axis=0), _FORBIDDEN) / np.float32(len(ends))
            distance_transform(share, np.zeros(2), np.full(2, weight), share)
            scores[chain[end]] += cv2.remap(
                share, arrival[..., 0], arrival[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
    return replace(maps, scores=scores)
