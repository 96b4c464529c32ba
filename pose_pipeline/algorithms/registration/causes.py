"""Deciding whether poses fit their video. The likely mistakes are undone one by one, to see if any then fits better."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.algorithms.registration.moves import LEAST_MOVE_PX, STRIDE, Evidence, Moves
from pose_pipeline.core.arrays import Floats

LEAST_MOMENTS = 4
"""With clear movement at fewer moments than this, as of an animal at rest, the pixels can say nothing."""
GOOD_FIT, CLEAR_GAIN, SURE_ERRORS = 0.3, 0.3, 2.5
"""A mistake is found if undoing it reaches this agreement, and closes this share of the gap to 1 by so many errors."""
NO_FIT, AMPLE_WEIGHT, LEAST_WEIGHT = 0.3, 25.0, 4.0
"""Poses do not fit if their directions agree less than this. With so many sure moves, it must be half of that."""
LARGE_MOVE = 0.03
"""Only moves of this share of the body's size count for that."""
WIDE_RANGE = 0.4
"""A keypoint that ranges over this share of its body's size does more than shake."""
NAMING_FIT = 0.5
"""Among so many rivals, one can reach less than this by chance, so it is then not named as the cause."""
LEAST_OFFSET = 0.5
"""An offset is at least this share of the body's size. A smaller one only finds the body's best-textured part."""
LEAST_LAG_FRAMES, MOST_LAG_FRAMES = 4, 4000
SCALES = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 2, 9 / 4, 3, 4)
_OFFSETS_ACROSS, _MOVES_SEARCHED = 32, 192


@dataclass(frozen=True)
class _Rival:
    """Some moves with one possible mistake undone."""

    cause: str
    moves: Moves
    before: Floats
    """(N,) each move's agreement with the flow, as the file has it."""
    after: Floats

    @property
    def fit(self) -> float:
        return float(np.average(self.after, weights=self.moves.weight))

    @property
    def is_better(self) -> bool:
        """The moves of one moment err together, so the standard error is taken over moments."""
        moment = np.unique(self.moves.frame, return_inverse=True)[1]
        weight, gains = (np.bincount(moment, self.moves.weight * each) for each in (1, self.after - self.before))
        gain = gains.sum() / weight.sum()
        error = np.linalg.norm(gains - gain * weight) / weight.sum()
        is_clear = gain >= max(CLEAR_GAIN * (1 - self.fit + gain), SURE_ERRORS * error)
        # With a moving camera, a rival can beat a good fit by chance for a moment or two.
        least_moments = LEAST_MOMENTS * (3 if self.fit - gain >= NAMING_FIT else 1)
        return bool(len(weight) >= least_moments and self.fit >= GOOD_FIT and is_clear)


def fits(evidence: Evidence) -> bool:
    """Whether the pixels speak for the poses, rather than only not against them."""
    return len(evidence.frames) >= LEAST_MOMENTS and float(evidence.agreement(evidence.moves.points)) >= GOOD_FIT


def misfit(evidence: Evidence, size: tuple[int, int]) -> str | None:
    """The likely reason that the poses do not fit a video of this width and height; None if nothing says so."""
    if len(evidence.frames) < LEAST_MOMENTS:
        return None
    moves = evidence.moves
    before = evidence.agreements(moves.points, moves.frame)
    rivals = [
        _Rival(cause, moves, before, evidence.agreements(points, moves.frame))
        for cause, points in (*_turned_or_scaled(moves.points, *size), *_offset(evidence, size))
    ]
    better = [rival for rival in (*rivals, *_lagged(evidence)) if rival.is_better]
    # An offset can mimic any other mistake for a subject that stays in one place, so it must lead clearly.
    best = max(better, key=lambda rival: rival.fit - 0.1 * rival.cause.startswith("an offset"), default=None)
    if (not best or best.fit < NAMING_FIT) and _lie_on_nothing(evidence):
        return "another video, or another frame rate: nothing moves where and as they do"
    return best.cause if best else None


def _turned_or_scaled(points: Floats, width: int, height: int) -> Iterator[tuple[str, Floats]]:
    for scale in SCALES:
        yield f"a scale: they were made on frames {1 / scale:.3g} times the size", points * scale
    x, y, right, bottom = points[..., 0], points[..., 1], width - 1, height - 1
    for cause, place in (
        ("a rotation: they were made on frames turned 90° clockwise", (y, bottom - x)),
        ("a rotation: they were made on frames turned 90° anticlockwise", (right - y, x)),
        ("a rotation: they were made on frames turned 180°", (right - x, bottom - y)),
        ("a reflection: their x runs from right to left", (right - x, y)),
        ("a reflection: their y runs upwards", (x, bottom - y)),
        ("a reflection: their x and y are exchanged", (y, x)),
    ):
        yield cause, np.stack(place, axis=-1)


def _offset(evidence: Evidence, size: tuple[int, int]) -> Iterator[tuple[str, Floats]]:
    """The best offset, found on a grid that is halved until it is finer than the flow's."""
    some, step = evidence.moves[:: len(evidence.moves) // _MOVES_SEARCHED + 1], max(size) / _OFFSETS_ACROSS
    tried = np.array([*product(*(np.arange(-0.75 * side, 0.75 * side, step) for side in size))], np.float32)
    while True:
        best = tried[(evidence.agreements(some.points + tried[:, None, None], some.frame) @ some.weight).argmax()]
        if (step := step / 2) < evidence.cell_px / 4:
            break
        tried = best + step * np.array([*product(range(-2, 3), repeat=2)], np.float32)
    if lengths(best) >= max(LEAST_OFFSET * float(np.median(some.size_px)), 1.5 * evidence.cell_px):
        cause = f"an offset, as from a crop: they fit when about {best[0]:+.0f} is added to x and {best[1]:+.0f} to y"
        yield cause, evidence.moves.points + best


def _lagged(evidence: Evidence) -> Iterator[_Rival]:
    """The best shift in time, judged by the surest move of each frame."""
    leading, frames = evidence.leading, evidence.frames
    lags = np.arange(-MOST_LAG_FRAMES, MOST_LAG_FRAMES + 1, STRIDE)
    wanted = frames + lags[np.abs(lags) <= leading.frame[-1] - leading.frame[0], None]
    row = np.minimum(np.searchsorted(leading.frame, wanted), len(leading) - 1)
    is_there, lags = leading.frame[row] == wanted, wanted[:, 0] - frames[0]
    agreements = evidence.agreements(leading.points[row], frames) * is_there
    best = int(agreements.sum(axis=1).argmax())
    if abs(lag := int(lags[best])) >= LEAST_LAG_FRAMES:
        cause = f"a shift in time: they are about {abs(lag):,} frames {'behind' if lag > 0 else 'ahead of'} the video"
        now = int(np.abs(lags).argmin())
        moments = replace(leading[row[now]], frame=frames, weight=np.ones(len(frames)))
        yield _Rival(cause, moments, agreements[now], agreements[best])


def _lie_on_nothing(evidence: Evidence) -> bool:
    """Whether large moves go their own way. Only direction counts, since the flow understates a small subject's move.

    A detector may wander over an animal that sleeps. So the body must travel. Or else a part must range widely,
    and either swing quickly or be in a picture that moves.
    """
    net = lengths(evidence.moves.points[:, 2] - evidence.moves.points[:, 0])
    large = evidence.moves[net >= np.maximum(LARGE_MOVE * evidence.moves.size_px, 2 * LEAST_MOVE_PX)]
    if large.weight.sum() < LEAST_WEIGHT or len(np.unique(large.frame)) < LEAST_MOMENTS:
        return False
    stated, seen = large.points[:, 2] - large.points[:, 0], evidence.flow_along(large.points, large.frame)
    cosine = (stated * seen).sum(axis=-1) / lengths(stated) / (lengths(seen) + 0.25)
    is_lively = np.median(np.abs(evidence.fields.sum(axis=1)).max(axis=(1, 2, 3))) >= 2 * LEAST_MOVE_PX
    swings = large.weight @ (lengths(stated) > 3 * LARGE_MOVE * large.size_px) >= 3 * LEAST_WEIGHT
    is_awake = np.median(evidence.travel) > 1 or (evidence.travel.max() > WIDE_RANGE and (is_lively or swings))
    least = NO_FIT * large.weight.sum() / (large.weight.sum() + AMPLE_WEIGHT)
    return bool(is_awake and np.average(cosine, weights=large.weight) < least)
