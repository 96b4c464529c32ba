"""Giving a track's points their right names, where a detector turned the body round or swapped a limb's sides."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_quantile
from pose_pipeline.algorithms.smoothing.flips import unflipped
from pose_pipeline.algorithms.smoothing.reversals import (
    DEFAULT,
    FORBIDDEN,
    LEAST_NOISE,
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
    parameters: SwapParameters = DEFAULT,
) -> Relabelled:
    """Undo the head-tail flips, and then the side swaps, of one track's (T, K, 2) points.

    Points are NaN where they are missing or not believed. Names change only from a jump onwards or up to one, so a
    body that travels backwards stays as it is. `pinned` points keep their names and places. The flow is not used:
    as a further prediction of each step, it undid no more swaps than the points' own velocity does.
    """
    frame, own = np.arange(len(points))[:, None], np.arange(points.shape[1])
    if len(points) < 2 or len(own) < 2:
        return Relabelled(points, confidence, own + 0 * frame, np.zeros(len(points), np.float32))
    given = as_complex(points) / np.float32(size_px)
    body, source, flip_doubt = unflipped(given, confidence, pinned, skeleton, time_s, parameters)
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
    reversal = reversal_costs(across, (body[:, left] + body[:, right]) / 2, time_s, parameters)
    before = sightings(np.isfinite(across))[0]
    above, crossing = _crossing_costs(body, skeleton)
    crossing *= parameters.bone_cost * frame_s(time_s)
    # One pair jumps by accident more often than a limb does, so it costs twice as much to keep overruled.
    pairs = np.maximum(groups.sum(axis=1, keepdims=True), 1)
    prices = parameters.side_cost * groups / pairs * np.where(pairs == 1, 2, 1)
    crosses, forbidden = groups != groups[:, above], FORBIDDEN * (pinned[:, left] | pinned[:, right]) @ groups.T
    swapped, paid = np.zeros(across.shape, bool), np.zeros(across.shape)
    for _ in range(PASSES):
        held = ~swapped @ prices.T - paid @ groups.T
        # Bones can make overruling free, but never a gain, so that sides do not change without a jump.
        bones = np.where(swapped != swapped[:, above], -crossing, crossing) @ crosses.T
        held += np.maximum(bones, -np.abs(held)) + forbidden
        # A swap that reaches an end of the track shows only one jump, which either side of it could have made.
        held[[0, -1], 1:] += parameters.switch_cost
        undone = swapped != np.take_along_axis(swapped, before, axis=0)
        path, extra = cheapest_groups(np.where(undone, -reversal, reversal), groups, held, parameters.switch_cost)
        swapped ^= groups[path]
        paid = (paid + prices[path]) * swapped
        if not path.any():
            break
    source[:, left], source[:, right] = np.where(swapped, right, left), np.where(swapped, left, right)
    matters = np.minimum(np.nan_to_num(np.abs(across)) @ groups.T / APART, 1)
    return source, (chance(extra) * matters * (np.arange(len(groups)) != path[:, None])).max(axis=1)


def _crossing_costs(body: Vectors, skeleton: Skeleton) -> tuple[Ints, Floats]:
    """Return the (P,) pair from which each pair hangs, or itself, and the (T, P) cost of crossing the bones between.

    The cost is negative where the crossed bones would be nearer to their usual length.
    """
    pairs, parents = np.array(skeleton.mirror_pairs), skeleton.parents
    number = {pair: index for index, pair in enumerate(skeleton.mirror_pairs)}
    above = np.array([number.get((parents[left], parents[right]), own) for (left, right), own in number.items()])
    bones = np.abs(np.stack([body[:, pairs] - body[:, pairs[above]], body[:, pairs] - body[:, pairs[above, ::-1]]]))
    misses = (bones - known_quantile(bones[0], 0.5)) ** 2
    misses = misses[..., 0] + misses[..., 1]
    variance = known_quantile(misses.min(axis=0), 0.75) + LEAST_NOISE**2
    return above, np.nan_to_num(np.log((misses[1] + variance) / (misses[0] + variance)))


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
