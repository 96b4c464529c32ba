"""How many animals each outline holds, decided for a whole run of frames at once.

Animals are conserved: they pass along links, and it costs to have one appear or vanish. That cost is repaid only by
travel at an animal's size and shade. So a sleeper that once walked is an animal, while a heap of bedding, a reflection
and a hand are none. The best numbers are a flow of least cost through the chains of outlines.
"""

from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.detectors.silhouette.links import Links, chains
from pose_pipeline.detectors.silhouette.shapes import Shapes
from pose_pipeline.detectors.silhouette.survey import Kind

ARRIVAL_COST = 1.0
"""The cost of appearing or vanishing. An animal that travels its own length gains as much."""
FIDGET, FARTHEST = 0.25, 5.0
"""A chain's travel counts between these lengths. Things that lie still seem to move by less than the first."""
SMALLEST_AREA, FAINTEST = 0.3, 0.8
"""As shares of the usual: the least area of an animal, and its least cover."""
LARGEST = 2.5
"""An outline with this many times the area of the animals in it is mostly something else, such as a hand."""
_RIDING = 0.1
"""The cost for each length that a further animal travels in an outline."""
_GLANCE = 0.01
"""What the looks of one frame are worth."""


def count_animals(shapes: Shapes, links: Links, kind: Kind, last_frame: int, carried: Ints | None) -> tuple[Ints, Ints]:
    """Return the number of animals in each outline, and the number that pass along each link.

    `carried` gives those numbers for the first frame's outlines, if an earlier run of frames ended with it.
    """
    chain = chains(links, shapes.frame)
    size = np.bincount(chain)
    area = np.exp(np.bincount(chain, np.log(shapes.area / kind.area)) / size)
    strength = np.bincount(chain, shapes.strength) / size / np.median(kind.seen.strength)
    low, high = np.full((len(size), 2), np.inf), np.full((len(size), 2), -np.inf)
    np.minimum.at(low, chain, shapes.centre)
    np.maximum.at(high, chain, shapes.centre)
    owner, gain = _gains(area, strength, lengths(high - low) / kind.length, size)

    present = np.zeros(len(size))
    present[chain[shapes.frame == 0]] = np.inf if carried is None else carried
    stays = np.isin(np.arange(len(size)), chain[shapes.frame == last_frame])
    between = chain[links.before] != chain[links.after]
    joins = Links(chain[links.before[between]], chain[links.after[between]], links.cost[between])
    animals, passing = _cheapest_flow(owner, gain, joins, present, stays)
    flow = animals[chain[links.before]]
    flow[between] = passing
    return animals[chain], flow


def _gains(area: Floats, strength: Floats, travel: Floats, size: Ints) -> tuple[Ints, Floats]:
    """For each animal that a chain might hold: the chain, and what that animal gains beyond those before it."""
    most = np.minimum(2 * area + 2, 200).astype(int)
    owner = np.repeat(np.arange(len(area)), most)
    number = np.arange(len(owner)) - np.repeat(np.cumsum(most) - most, most) + 1
    area, strength, travel = area[owner], strength[owner], travel[owner]
    # From 1 where the area and shade leave room for this animal, to -1 where they do not.
    fit = np.clip(np.minimum((area - SMALLEST_AREA - (number - 1)) / 0.25, (strength - FAINTEST) / 0.08), -1, 1)
    moved = np.clip(travel - FIDGET, 0, FARTHEST)
    # A large outline may be one large animal, so further ones are there only if they come or go by themselves.
    reward = np.where((number == 1) & (area < LARGEST), moved + _GLANCE, -_RIDING * (moved + _GLANCE))
    penalty = moved + np.minimum(_GLANCE * size[owner], ARRIVAL_COST / 2)
    return owner, np.minimum(reward, 0) + fit * np.where(fit > 0, np.maximum(reward, 0), penalty)


def _cheapest_flow(owner: Ints, gain: Floats, joins: Links, present: Floats, stays: Bools) -> tuple[Ints, Ints]:
    """Solve the flow as a linear program, whose corners are whole numbers.

    Each chain has two equations: what arrives is what it holds, and so is what leaves.
    """
    count = len(present)
    chain = np.arange(count)
    kinds: list[
        tuple[Floats, Any, list[tuple[Ints, int]]]
    ] = [  # Each kind of unknown: its cost, its upper bound, and its terms in the equations.
        (-gain, 1, [(owner, 1), (count + owner, 1)]),
        (joins.cost, np.inf, [(joins.after, -1), (count + joins.before, -1)]),
        (np.zeros(count), present, [(chain, -1)]),
        (np.full(count, ARRIVAL_COST), np.inf, [(chain, -1)]),
        (np.where(stays, 0, ARRIVAL_COST), np.inf, [(count + chain, -1)]),
    ]
    starts = np.cumsum([0, *(len(cost) for cost, _, _ in kinds)])
    terms = [
        (np.full(len(rows), sign), rows, start + np.arange(len(rows)))
        for start, (_, _, own) in zip(starts, kinds, strict=False)
        for rows, sign in own
    ]
    signs, rows, columns = map(np.concatenate, zip(*terms, strict=True))
    most = np.concatenate([np.broadcast_to(bound, len(cost)) for cost, bound, _ in kinds])
    solved = linprog(
        np.concatenate([cost for cost, _, _ in kinds]),
        A_eq=coo_array((signs, (rows, columns)), shape=(2 * count, starts[-1])),
        b_eq=np.zeros(2 * count),
        bounds=np.column_stack([np.zeros(len(most)), most]),
        method="highs-ds",
    )
    held, passing, _ = np.split(np.rint(solved.x).astype(int), starts[1:3])
    return np.bincount(owner, held, count).astype(int), passing
