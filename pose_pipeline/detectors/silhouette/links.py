"""The ways in which an animal can pass from an outline to one in a later frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pose_pipeline.algorithms.numerics.geometry import least_of_each, lengths, pairs_by_frame
from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.detectors.silhouette.shapes import Shapes

DETOUR_COST = 0.1
"""The cost of a link between outlines that do not overlap, in the units of `census.ARRIVAL_COST`."""
_NEIGHBOURS = 8


@dataclass(frozen=True)
class Links(ArrayTable):
    before: Ints
    after: Ints
    cost: Floats


def find_links(shapes: Shapes, cells: Sequence[Ints], length: float) -> Links:
    """Outlines that overlap are linked. Those left over may have leapt, joined a neighbour or been hidden."""
    links = _links(*_overlaps(shapes.frame, cells), 0)
    for more in (_leaps, _neighbours, _returns):
        ended, begun = (np.setdiff1d(np.arange(len(shapes)), linked) for linked in (links.before, links.after))
        links = Links.concatenate([links, _links(*more(shapes, ended, begun, length), DETOUR_COST)])
    return links


def chains(links: Links, frame: Ints) -> Ints:
    """Number the runs of outlines that follow each other, frame by frame, with no split or merger."""
    ways_out, ways_in = (np.bincount(each, minlength=len(frame)) for each in (links.before, links.after))
    sole = links[(ways_out[links.before] == 1) & (ways_in[links.after] == 1)]
    sole = sole[frame[sole.after] == frame[sole.before] + 1]
    graph = coo_array((np.ones(len(sole)), (sole.before, sole.after)), shape=(len(frame), len(frame)))
    return np.asarray(connected_components(graph, directed=False)[1])


def _links(before: Ints, after: Ints, cost: float) -> Links:
    pairs = np.unique(np.asarray(before, np.int64) << 32 | np.asarray(after, np.int64))
    return Links(pairs >> 32, pairs & (2**32 - 1), np.full(len(pairs), cost, float))


def _overlaps(frame: Ints, cells: Sequence[Ints]) -> tuple[Ints, Ints]:
    owner = np.repeat(np.arange(len(cells), dtype=np.int32), [len(each) for each in cells])
    keys = frame[owner] << 32 | np.concatenate(cells)
    _, before, after = np.intersect1d(keys + 2**32, keys, return_indices=True)
    return owner[before], owner[after]


def _leaps(shapes: Shapes, ended: Ints, begun: Ints, length: float) -> tuple[Ints, Ints]:
    """Pair what vanishes with what appears in the next frame, either nearby or at a like size."""
    before, after = [ended[:0]], [begun[:0]]
    last_frames, first_frames = shapes.frame[ended], shapes.frame[begun]
    for frame in np.intersect1d(last_frames, first_frames - 1):
        gone = ended[slice(*np.searchsorted(last_frames, [frame, frame + 1]))]
        new = begun[slice(*np.searchsorted(first_frames, [frame + 1, frame + 2]))]
        distance = lengths(shapes.centre[gone, None] - shapes.centre[new])
        is_alike = (distance < 2 * length) | (np.abs(np.log2(shapes.area[gone, None] / shapes.area[new])) < 1)
        # The root keeps a near pair together, where two middling leaps would otherwise cost as little.
        row, column = linear_sum_assignment(np.sqrt(np.where(is_alike, distance, 3 * distance.max())))
        before.append(gone[row[is_alike[row, column]]])
        after.append(new[column[is_alike[row, column]]])
    return np.concatenate(before), np.concatenate(after)


def _neighbours(shapes: Shapes, ended: Ints, begun: Ints, length: float) -> tuple[Ints, Ints]:
    """Link each to the nearest outline of the adjacent frame, if that is within a body's length."""
    points = np.concatenate([shapes.tips, shapes.centre[:, None]], axis=1)

    def nearest(rows: Ints, step: int) -> tuple[Ints, Ints]:
        own, other = pairs_by_frame(shapes.frame[rows] + step, shapes.frame)
        distance = lengths(points[rows[own], None] - points[other, :, None]).min(axis=(1, 2), initial=np.inf)
        best = least_of_each(own, distance)
        best = best[distance[best] < length]
        return rows[own[best]], other[best]

    (gone, joined), (new, left) = nearest(ended, 1), nearest(begun, -1)
    return np.append(gone, left), np.append(joined, new)


def _returns(shapes: Shapes, ended: Ints, begun: Ints, length: float) -> tuple[Ints, Ints]:
    """Link what vanishes to the next thing that appears within half a length of that place."""
    if not len(ended) or not len(begun):
        return ended[:0], begun[:0]
    # A frame counts as so short a distance that it only orders the outlines at one place.
    scale = np.array([1, 1, 0.25 * length / (shapes.frame[-1] + 1)])
    places = np.column_stack([shapes.centre, shapes.frame]) * scale
    distance, found = KDTree(places[begun]).query(places[ended], _NEIGHBOURS, distance_upper_bound=length / 2)
    own, rank = np.nonzero(np.isfinite(distance))
    before, after = ended[own], begun[found[own, rank]]
    later = np.flatnonzero(shapes.frame[after] > shapes.frame[before])
    best = later[least_of_each(before[later], shapes.frame[after[later]])]
    return before[best], after[best]
