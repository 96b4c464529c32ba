"""Finding the frames in which a detector turned a body round, and giving them a body that faces the right way.

Positions are complex numbers in body sizes. A keypoint's *place* is its position relative to the body's two ends, with
the tail at 0 and the head at 1.
"""

import re

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_pipeline.algorithms.numerics.geometry import known_quantile
from pose_pipeline.algorithms.numerics.series import interpolated, running_mean
from pose_pipeline.algorithms.smoothing.reversals import (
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
from pose_pipeline.core.skeleton import Skeleton

ENDS_TRIED = 8
"""The ends are sought among this many keypoints, which are spread over the body."""
SHORTEST_AXIS = 0.3
"""The ends are usually at least this many body sizes apart."""
COLLAPSED = 0.4
"""Ends that are closer than this share of their usual distance say nothing about the direction."""
OUT_OF_PLACE = 0.4
"""In a flip, a point is rebuilt if it is this share of the body's length farther from its place than is usual."""
TRAVEL_S = 0.25
"""The direction of travel is averaged over this long before and after each frame."""
HEAD, TAIL = re.compile("nose|snout|head|beak|mouth"), re.compile("tail|abdomen|anus")


def unflipped(
    body: Vectors, pinned: Bools, skeleton: Skeleton, time_s: Floats, parameters: SwapParameters
) -> tuple[Vectors, Ints, Floats]:
    """Return the repaired (T, K) positions, the keypoint that each came from or -1, and the (T,) doubt."""
    source = np.tile(np.arange(body.shape[1]), (len(body), 1))
    if (ends := _ends(body, skeleton)) is None:
        return body, source, np.zeros(len(body))
    axis, length = _axes(body[:, ends[:1]] - body[:, ends[1:]])
    held = np.zeros((len(body), 2))
    held[:, 1] = _overruling(
        axis[:, 0], body[:, ends].mean(axis=1), [skeleton.keypoints[end] for end in ends], time_s, parameters
    )
    held[:, 1] += FORBIDDEN * pinned[:, ends].any(axis=1)
    reversal = reversal_costs(axis, time_s, parameters)
    path, extra = cheapest_groups(reversal, np.array([[False], [True]]), held, parameters.switch_cost)
    flipped, whole = path == 1, np.isfinite(axis[:, 0])
    doubt = chance(extra[np.arange(len(path)), 1 - path])
    if not (flipped & whole).any() or not (~flipped & whole).any():
        return body, source, doubt
    return *_repaired(body, pinned, ends, flipped, whole), doubt


def _axes(vectors: Vectors) -> tuple[Vectors, Floats]:
    """Return (T, P) vectors without those that have collapsed, and their (P,) usual lengths."""
    length = known_quantile(np.abs(vectors), 0.6)
    return np.where(np.abs(vectors) > COLLAPSED * length, vectors, np.nan), length


def _ends(body: Vectors, skeleton: Skeleton) -> Ints | None:
    """Return the two keypoints of the midline that jump farthest on to each other, or None if no two do."""
    midline = np.flatnonzero((np.array(skeleton.mirrored) == np.arange(len(skeleton))) & np.isfinite(body).any(axis=0))
    if len(midline) < 2:
        return None
    tried = midline[_spread_out(body[:: len(body) // 64 + 1, midline])]
    one, other = (tried[each] for each in np.triu_indices(len(tried), 1))
    axes, length = _axes(body[:, one] - body[:, other])
    before = sightings(np.isfinite(axes))[0], np.arange(len(one))
    middles = (body[:, one] + body[:, other]) / 2
    exchange = np.abs(axes - axes[before]) - np.abs(axes + axes[before]) - 2 * np.abs(middles - middles[before])
    score = np.fmax(exchange, 0).sum(axis=0) * (length >= SHORTEST_AXIS)
    best = score.argmax()
    return np.array([one[best], other[best]]) if score[best] > 0 else None


def _spread_out(body: Vectors) -> Ints:
    """Choose up to `ENDS_TRIED` keypoints, each as far as it can be from those before it."""
    if body.shape[1] <= ENDS_TRIED:
        return np.arange(body.shape[1])
    chosen, nearest = [int(np.isfinite(body).sum(axis=0).argmax())], np.full(body.shape[1], np.inf)
    while len(chosen) < ENDS_TRIED:
        nearest = np.minimum(nearest, np.nan_to_num(known_quantile(np.abs(body - body[:, chosen[-1:]]), 0.5)))
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def _overruling(axis: Vectors, middle: Vectors, names: list[str], time_s: Floats, parameters: SwapParameters) -> Floats:
    """(T,) the cost of turning a frame round. It is never negative, so travel alone turns nothing."""
    step_s = frame_s(time_s)
    step = np.diff(np.where(np.isfinite(axis), middle, np.nan), prepend=np.nan)
    reach = max(round(TRAVEL_S / step_s), 1)
    travel = as_complex(running_mean(as_points(step), reach, reach))
    ahead = np.nan_to_num((travel * np.exp(-1j * np.angle(axis))).real)
    # Where the names do not say which end leads, it is the one that leads over most of the distance.
    named = [bool(HEAD.search(name.lower())) - bool(TAIL.search(name.lower())) for name in names]
    ahead *= np.sign(named[0] - named[1] or ahead.sum())
    overruling = parameters.flip_cost * step_s
    return np.asarray(np.maximum(overruling + parameters.travel_cost * ahead, 0))


def _repaired(body: Vectors, pinned: Bools, ends: Ints, flipped: Bools, whole: Bools) -> tuple[Vectors, Ints]:
    """Rename each flip's points by their places, and rebuild those for which the detector gave no point in place."""
    frame, own = np.arange(len(body))[:, None], np.arange(body.shape[1])
    true_ends = np.where(flipped[:, None], body[:, ends[::-1]], body[:, ends])
    head, tail = interpolated(true_ends, np.tile(whole[:, None], 2)).T[..., None]
    with np.errstate(invalid="ignore", divide="ignore"):
        places = (body - tail) / (head - tail)
    usual = _middle(places[whole & ~flipped])
    spread = np.nan_to_num(known_quantile(np.abs(places[whole & ~flipped] - usual), 0.75))
    source, rest = own + 0 * frame, np.setdiff1d(own, ends)
    source[np.ix_(flipped, ends)] = ends[::-1]
    for first, stop in np.flatnonzero(np.diff(flipped, prepend=False, append=False)).reshape(-1, 2):
        free = rest[~pinned[first:stop, rest].any(axis=0)]
        source[first:stop, free] = free[_matched(_middle(places[first:stop, free]), usual[free], spread[free])]
    # A detector often takes some frames to turn a body round, and leaves it collapsed or half turned meanwhile.
    stretch = np.cumsum(whole & ~flipped)
    touched = np.isin(stretch, stretch[flipped]) & ~(whole & ~flipped)
    astray = (np.abs(places[frame, source] - usual) > OUT_OF_PLACE + spread) & touched[:, None] & ~pinned
    return np.where(astray, tail + usual * (head - tail), body[frame, source]), np.where(astray, -1, source)


def _middle(places: Vectors) -> Vectors:
    return as_complex(known_quantile(as_points(places), 0.5))


def _matched(found: Vectors, usual: Vectors, spread: Floats) -> Ints:
    """For each keypoint's usual place, return the one of the places found that it should take."""
    miss = np.fmin(np.abs(found - usual[:, None]), OUT_OF_PLACE + spread[:, None])
    return np.asarray(linear_sum_assignment(miss**2 - 1e-6 * np.eye(len(usual)))[1])
