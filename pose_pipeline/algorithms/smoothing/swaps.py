"""Giving a track's points their right names, where a detector turned the body round or swapped a limb's sides."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.smoothing.flips import unflipped
from pose_pipeline.algorithms.smoothing.reversals import (
    DEFAULT,
    FORBIDDEN,
    SwapParameters,
    Vectors,
    as_complex,
    as_points,
    chance,
    cheapest_groups,
    frame_s,
    reversal_costs,
    sightings,
)
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

PASSES = 4
"""A pass turns back one group in each frame, so this many limbs can be swapped at once."""
APART = 0.1
"""A doubt about sides counts in full if it moves a point by this many body sizes."""


@dataclass(frozen=True)
class Relabelled:
    points: Floats
    """(T, K, 2); NaN where a point is missing or was removed."""
    confidence: Floats
    """(T, K) each point's own confidence. A rebuilt point has half that of the point it replaces."""
    source: Ints
    """(T, K) the keypoint that each point was given as, or -1 for a point that was rebuilt or removed."""
    doubt: Floats
    """(T,) the chance, from 0 to 1, that a frame's sides or direction are still wrong."""


def relabelled(
    points: Floats,
    confidence: Floats,
    pinned: Bools,
    skeleton: Skeleton,
    time_s: Floats,
    size_px: float,
    flow: FlowFields,
    start: int,
    parameters: SwapParameters = DEFAULT,
) -> Relabelled:
    """Undo the head-tail flips, and then the side swaps, of one track's (T, K, 2) points, which begin at frame `start`.

    Points are NaN where they are missing or not believed. Names change only from a jump onwards or up to one, so a
    track that moves smoothly stays as it is, whichever way it travels. `pinned` points keep their names and places.
    """
    frame, own = np.arange(len(points))[:, None], np.arange(points.shape[1])
    if len(points) < 2 or len(own) < 2:
        return Relabelled(points, confidence, own + 0 * frame, np.zeros(len(points), np.float32))
    given = as_complex(points) / np.float32(size_px)
    body, source, flip_doubt = unflipped(given, pinned, skeleton, time_s, parameters)
    side, side_doubt = _sides(body, pinned, skeleton, time_s, parameters)
    body, source = body[frame, side], source[frame, side]
    kept = source >= 0
    return Relabelled(
        np.where(kept[..., None], points[frame, source], as_points(body * size_px)),
        np.where(kept, confidence[frame, source], confidence[frame, side] * np.isfinite(body) / 2).astype(np.float32),
        source,
        (1 - (1 - flip_doubt) * (1 - side_doubt)).astype(np.float32),
    )


def _sides(
    body: Vectors, pinned: Bools, skeleton: Skeleton, time_s: Floats, parameters: SwapParameters
) -> tuple[Ints, Floats]:
    """Return the (T, K) keypoint that each should be taken from, and the (T,) doubt about that."""
    source = np.tile(np.arange(body.shape[1]), (len(body), 1))
    if not skeleton.mirror_pairs:
        return source, np.zeros(len(body))
    left, right = np.array(skeleton.mirror_pairs).T
    across, groups = body[:, left] - body[:, right], limb_groups(skeleton)
    reversal, before = reversal_costs(across, time_s, parameters), sightings(np.isfinite(across))[0]
    overruling = parameters.side_cost * frame_s(time_s) + FORBIDDEN * (pinned[:, left] | pinned[:, right])
    swapped = np.zeros(across.shape, bool)
    for _ in range(PASSES):
        undone = swapped != np.take_along_axis(swapped, before, axis=0)
        held = np.where(swapped, -overruling, overruling) @ groups.T
        path, extra = cheapest_groups(np.where(undone, -reversal, reversal), groups, held, parameters.switch_cost)
        swapped ^= groups[path]
        if not path.any():
            break
    source[:, left], source[:, right] = np.where(swapped, right, left), np.where(swapped, left, right)
    matters = np.minimum(np.nan_to_num(np.abs(across)) @ groups.T / APART, 1)
    return source, (chance(extra) * matters * (np.arange(len(groups)) != path[:, None])).max(axis=1)


def limb_groups(skeleton: Skeleton) -> Bools:
    """(S, P) the sets of mirror pairs that may be swapped: none, each with all below it, each alone, and all.

    A pair alone is there for a joint that a detector swapped alone, where turning it back uncrosses its bones.
    """
    below = np.eye(len(skeleton), dtype=bool)
    for keypoint in reversed(skeleton.top_down):
        if (parent := skeleton.parents[keypoint]) >= 0:
            below[parent] |= below[keypoint]
    left, right = np.array(skeleton.mirror_pairs).T
    limbs = below[np.ix_(left, left)] & below[np.ix_(right, right)]
    everything = np.ones((1, len(left)), bool)
    return np.unique(np.concatenate([~everything, limbs, np.eye(len(left), dtype=bool), everything]), axis=0)
