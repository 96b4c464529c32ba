"""Where names go on a picture: a subject's beside it and clear of the others, and a zone's inside it."""

from collections.abc import Sequence

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Ints

_DIRECTIONS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)])
_STEPS = np.repeat([0, 1, 2], len(_DIRECTIONS))[:, None]
"""For each spot around a subject, how many tag heights further out it is than the nearest."""
_SPOTS = np.tile(_DIRECTIONS, (3, 1))
_FLESH = 0.12
"""How far a body reaches beyond its keypoints, as a share of its length."""
_NEARNESS_COST, _STEP_COST, _MOVE_COST = 0.05, 0.03, 0.025
"""The costs of lying next to another subject, of each step further out, and of moving. Lying on a subject costs 1."""
_GAP_PX, _CELL_PX = 3, 4


class SubjectTags:
    """Places the tags of one frame after another. A tag keeps its side while that is clear, so it does not flicker."""

    def __init__(self, sizes: Floats, picture: tuple[int, int]) -> None:
        """`sizes` has the width and height of each track's tag."""
        self._sizes, self._picture = sizes, np.array(picture)
        self._spot = np.zeros(len(sizes), int)

    def place(self, tracks: Ints, points: Floats) -> Ints:
        """The (N, 2) top left corners of the tags of `tracks`, whose keypoints are the (N, K, 2) `points`."""
        low, high = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
        flesh = _FLESH * (high - low).max(axis=1, keepdims=True) + _GAP_PX
        low, high, size = low - flesh, high + flesh, self._sizes[tracks]
        height = size[:, 1:]
        reach = (high - low + size)[:, None] / 2 + _STEPS * height[:, None]
        corners = np.clip((low + high - size)[:, None] / 2 + _SPOTS * reach, 0, (self._picture - size)[:, None])
        corners = np.rint(corners)
        count = len(tracks)
        chosen = corners[np.arange(count), self._spot[tracks]]
        # The obstacles are the bodies, the space around them and the tags. A tag's own space and itself are none.
        starts = np.vstack([low, low - height, chosen - _GAP_PX])
        ends = np.vstack([high, high + height, chosen + size + _GAP_PX])
        others = 1 - np.eye(count)
        weights = np.hstack([0.5 + others / 2, _NEARNESS_COST * others, 2 * others])
        costs = (_covered(chosen, size, starts, ends) * weights).sum(axis=1)
        for each in np.flatnonzero(costs + _STEP_COST * _STEPS[self._spot[tracks], 0] > _MOVE_COST):
            cost = _covered(corners[each], size[each, None], starts, ends) @ weights[each] + _STEP_COST * _STEPS[:, 0]
            cost[self._spot[tracks[each]]] -= _MOVE_COST
            self._spot[tracks[each]] = best = cost.argmin()
            chosen[each], tag = corners[each, best], 2 * count + each
            starts[tag], ends[tag] = chosen[each] - _GAP_PX, chosen[each] + size[each] + _GAP_PX
        return chosen.astype(int)


def _covered(corners: Floats, sizes: Floats, starts: Floats, ends: Floats) -> Floats:
    """For each tag and each box, the share of the tag that lies in the box."""
    shared = np.minimum((corners + sizes)[:, None], ends) - np.maximum(corners[:, None], starts)
    shares = np.maximum(shared, 0) / sizes[:, None]
    return shares[..., 0] * shares[..., 1]


def zone_tags(
    outlines: Sequence[Floats], sizes: Sequence[tuple[float, float]], picture: tuple[int, int]
) -> dict[int, tuple[int, int]]:
    """The top left corner of each zone's tag, by the zone's index. A zone that is out of the picture has none.

    A tag goes at the top of its zone, off other tags and off the smaller zones in it. If it would hide a small zone,
    it goes next to it.
    """
    columns, rows = (max(side // _CELL_PX, 1) for side in picture)
    masks = [np.zeros((rows, columns), np.uint8) for _ in outlines]
    for mask, outline in zip(masks, outlines, strict=True):
        cv2.fillPoly(mask, [np.rint(np.clip(outline / _CELL_PX - 0.5, -8000, 8000)).astype(np.int32)], 1)
    taken, corners = np.zeros((rows, columns)), {}
    for index in sorted((index for index, mask in enumerate(masks) if mask.any()), key=lambda each: masks[each].sum()):
        mask = masks[index]
        width, height = np.minimum(np.ceil(np.divide(sizes[index], _CELL_PX)).astype(int), (columns, rows))
        x = np.nonzero(mask)[1]
        is_small = len(x) < 3 * width * height
        away = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3) / height
        summed = cv2.integral(taken + (mask if is_small else 1 - cv2.erode(mask, np.ones((3, 3)))) + 0.2 * away)
        cost = summed[height:, width:] - summed[height:, :-width] - summed[:-height, width:] + summed[:-height, :-width]
        top, left = np.indices(cost.shape)
        cost = cost / (width * height) + 0.02 * top / rows + 0.01 * np.abs(left + width / 2 - x.mean()) / columns
        row, column = divmod(int(cost.argmin()), cost.shape[1])
        corners[index] = column * _CELL_PX, row * _CELL_PX
        taken += 0.3 * mask
        taken[row : row + height, column : column + width] += 100
    return corners
