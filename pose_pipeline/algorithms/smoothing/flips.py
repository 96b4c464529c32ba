"""Finding the frames in which a detector turned a body round, and giving them a body that faces the right way.

Positions are complex numbers in body sizes. A keypoint's *place* is its position relative to the body's two ends, with
the tail at 0 and the head at 1.
"""

import re
from functools import partial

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
"""A point is out of place if it is this share of the body's length farther from its place than is usual."""
LEAST_POINTS = 4
"""This many points with steady places say which way a body faces while one of its ends is hidden."""
UNSURE, SURER = 0.9, 1.2
"""By its total confidence as a share of the usual, a pose costs nothing to turn round, or costs extra."""
LEAST_SWITCH_COST = 1.0
"""A flip that starts or ends while the ends are unseen or collapsed costs only these log-odds."""
KEPT = 0.2
"""A reversal keeps at least this share of its gain, so that a brief flip between two faint jumps is undone."""
REAL_TURN_S = 0.4
"""An animal that is hidden for this long may well have turned round."""
TRAVEL_S = 0.25
"""The direction of travel is averaged over this long before and after each frame."""
HEAD, TAIL = re.compile("nose|snout|head|beak|mouth"), re.compile("tail|abdomen|anus")


def unflipped(
    body: Vectors, confidence: Floats, pinned: Bools, skeleton: Skeleton, time_s: Floats, parameters: SwapParameters
) -> tuple[Vectors, Ints, Floats]:
    """Return the repaired (T, K) positions, the keypoint that each came from or -1, and the (T,) doubt."""
    source = np.tile(np.arange(body.shape[1]), (len(body), 1))
    if (ends := _ends(body, skeleton)) is None:
        return body, source, np.zeros(len(body))
    both = _with_implied_ends(body, ends)
    axis, middle = _axes(both[:, :1] - both[:, 1:])[0], both.mean(axis=1, keepdims=True)
    whole, names = np.isfinite(axis[:, 0]), [skeleton.keypoints[end].lower() for end in ends]
    sure = np.where(np.isfinite(body), confidence, 0).sum(axis=1)
    sure = np.minimum(sure / max(np.median(sure[whole]), 1e-6), 2)
    overruling = parameters.flip_cost * frame_s(time_s) * (np.where(whole, sure, 1) - UNSURE)
    overruling += parameters.surer_cost * np.maximum(sure - SURER, 0)
    overruling += parameters.travel_cost * _travel(axis[:, 0], middle[:, 0], names, time_s)
    # The cost is never negative, so that neither travel nor confidence turns a body round without a jump.
    held = np.outer(np.maximum(overruling, 0) + FORBIDDEN * pinned[:, ends].any(axis=1), [0, 1])
    hidden_s = np.cumsum(np.isnan(body).all(axis=1)) * frame_s(time_s)
    reversal = _discounted(reversal_costs(axis, middle, time_s, parameters), parameters.turn_cost, hidden_s)
    path, extra = cheapest_groups(reversal, np.array([[False], [True]]), held, LEAST_SWITCH_COST)
    whole &= np.isfinite(body[:, ends]).all(axis=1)
    flipped, doubt = path == 1, chance(extra[np.arange(len(path)), 1 - path])
    if not (flipped & whole).any() or not (~flipped & whole).any():
        return body, source, doubt
    return *_repaired(body, pinned, ends, flipped, whole), doubt


def _with_implied_ends(body: Vectors, ends: Ints) -> Vectors:
    """(T, 2) the two ends. Where one is missing, both are placed by fitting the usual shape to the points seen."""
    with np.errstate(invalid="ignore", divide="ignore"):
        places = (body - body[:, ends[1:]]) / _axes(body[:, ends[:1]] - body[:, ends[1:]])[0]
        usual = np.nan_to_num(_middle(places))
        used = np.isfinite(body) & (known_quantile(np.abs(places - usual), 0.75) < OUT_OF_PLACE / 2)
        count, seen = used.sum(axis=1, keepdims=True), np.where(used, body, 0)
        centre = (used * usual).sum(axis=1, keepdims=True) / count
        shape = (usual - centre) * used
        axis = (shape.conj() * seen).sum(axis=1, keepdims=True) / (np.abs(shape) ** 2).sum(axis=1, keepdims=True)
        implied = seen.sum(axis=1, keepdims=True) / count + axis * (np.array([1, 0]) - centre)
    wanted = np.isnan(body[:, ends]).any(axis=1, keepdims=True) & (count >= LEAST_POINTS)
    return np.where(wanted, implied, body[:, ends])


def _discounted(reversal: Floats, switch_cost: float, hidden_s: Floats) -> Floats:
    """Take the cost of a switch out of what each reversal gains, and less of it after a longer gap.

    A detector often turns a body round while it is hidden. If switching there cost as much as elsewhere, the cheapest
    path would join the plain end of one flip to the plain start of the next, and turn the right frames between them.
    But a body can really turn while none of it is seen, so a reversal gains less the more `hidden_s` grew meanwhile.
    """
    before = sightings(np.isfinite(reversal))[0]
    gap = np.maximum(np.arange(len(reversal))[:, None] - before, 1)
    sudden = np.clip(1 - (hidden_s[:, None] - hidden_s[before]) / REAL_TURN_S, 0, 1)
    discount = max(switch_cost - LEAST_SWITCH_COST, 0) / np.sqrt(gap)
    return np.where(reversal < 0, sudden * np.minimum(reversal + discount, KEPT * reversal), reversal)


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


def _travel(axis: Vectors, middle: Vectors, names: list[str], time_s: Floats) -> Floats:
    """(T,) how far the body moves head first in each frame. It is negative where the tail leads."""
    step = np.diff(np.where(np.isfinite(axis), middle, complex(np.nan, np.nan)), prepend=complex(np.nan, np.nan))
    reach = min(max(round(TRAVEL_S / frame_s(time_s)), 1), len(step))
    travel = as_complex(running_mean(as_points(step), reach, reach))
    ahead = np.nan_to_num((travel * np.exp(-1j * np.angle(axis))).real)
    # Where the names do not say which end is the head, it is the one that leads over most of the distance.
    first, second = (bool(HEAD.search(name)) - bool(TAIL.search(name)) for name in names)
    return np.asarray(ahead * np.sign(first - second or ahead.sum()))


def _repaired(body: Vectors, pinned: Bools, ends: Ints, flipped: Bools, whole: Bools) -> tuple[Vectors, Ints]:
    """Rename each flip's points, and rebuild or remove those that are then still at the wrong end."""
    true_ends = as_points(np.where(flipped[:, None], body[:, ends[::-1]], body[:, ends]))
    head, tail = as_complex(interpolated(true_ends, np.tile(whole[:, None], 2))).T[..., None]
    with np.errstate(invalid="ignore", divide="ignore"):
        places = (body - tail) / (head - tail)
    right = whole & ~flipped
    usual = _middle(places[right])
    spread = np.nan_to_num(known_quantile(np.abs(places[right] - usual), 0.75))
    source = _renamed(body, places, usual, pinned, ends, flipped)
    body, places = (np.take_along_axis(each, source, axis=1) for each in (body, places))
    # A detector often takes some frames to turn a body round, and leaves it collapsed or half turned meanwhile.
    stretch = np.cumsum(right)
    touched = np.isin(stretch, stretch[flipped]) & ~right
    miss, miss_if_turned = np.abs(places - usual), np.abs(1 - places - usual)
    astray = (miss > np.maximum(OUT_OF_PLACE + 2 * spread, 2 * miss_if_turned)) & touched[:, None] & ~pinned
    # A keypoint without a steady place, such as the tip of a tail, cannot be rebuilt.
    rebuilt = np.where(spread < OUT_OF_PLACE / 2, tail + usual * (head - tail), complex(np.nan, np.nan))
    return np.where(astray, rebuilt, body), np.where(astray, -1, source)


def _renamed(body: Vectors, places: Vectors, usual: Vectors, pinned: Bools, ends: Ints, flipped: Bools) -> Ints:
    """(T, K) the point that each keypoint takes. In a flip the ends trade, and the rest are matched one to one."""
    source, rest = np.tile(np.arange(len(usual)), (len(body), 1)), np.setdiff1d(np.arange(len(usual)), ends)
    source[np.ix_(flipped, ends)] = ends[::-1]
    runs = np.flatnonzero(np.diff(flipped, prepend=False, append=False)).reshape(-1, 2)
    filled = as_complex(interpolated(as_points(body), np.isfinite(body)))
    misses = partial(_misses, filled[:, rest], places[:, rest], usual[rest])
    # A detector tends to flip in one way, so each flip's names are chosen with the help of all the others.
    shared = sum(misses(first, stop) for first, stop in runs) / len(runs)
    for first, stop in runs:
        free = ~pinned[first:stop, rest].any(axis=0)
        taken = linear_sum_assignment((misses(first, stop) + 2 * shared)[np.ix_(free, free)])[1]
        source[first:stop, rest[free]] = rest[free][taken]
    return source


def _middle(places: Vectors) -> Vectors:
    return as_complex(known_quantile(as_points(places), 0.5))


def _misses(body: Vectors, places: Vectors, usual: Vectors, first: int, stop: int) -> Floats:
    """(K, K) how badly each keypoint (row) would fit each point (column) in a flip, by its place and at both edges."""
    edges = [edge for edge in ((first - 1, first), (stop, stop - 1)) if 0 <= edge[0] < len(body)]
    misses = [_middle(places[first:stop]) - usual[:, None]]
    misses += [body[inside] - body[outside, :, None] for outside, inside in edges]
    miss = np.fmin(np.abs(misses), OUT_OF_PLACE).sum(axis=0)
    return np.asarray(miss + miss.T - 1e-3 * np.eye(len(usual)))
