"""Short runs of sightings that are surely of one subject. They end wherever there could be doubt."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pose_pipeline.algorithms.footage import Scales
from pose_pipeline.algorithms.geometry import (
    centres,
    known_mean,
    least_of_each,
    lengths,
    pairs_by_frame,
    pose_distances,
)
from pose_pipeline.algorithms.motion import motion_at
from pose_pipeline.algorithms.tracks import Trajectories
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields

LONGEST = 64
"""Frames. Short tracklets let each be kept or left out on its own, and keep the search over them fair."""
VELOCITY_STEPS = 8
DOUBTFUL_SCORE = 0.3
"""Of a sure score: a sighting this faint says nothing either way about whether a subject is there."""


@dataclass(frozen=True)
class Tracklets:
    """N tracklets in order of first frame. Where there is an axis of 2, it is the first frame and the last."""

    frames: Ints
    """(N, 2)"""
    ends: Floats
    """(N, 2, K, 2) poses."""
    carried: Floats
    """(N, K, 2) the last pose, moved one frame along the flow."""
    velocity: Floats
    """(N, 2, 2) pixels a frame."""
    identity: Ints
    """(N, 2) what the pose file called it, or -1."""
    size_px: Floats
    evidence: Floats
    """(N,) that it is a subject: from -1 for each faint frame to 1 for each sure one."""
    apart: Floats
    """(N,) the share of its frames in which it is clear of better sightings."""
    follows: Ints
    """(N,) the tracklet that it surely continues, or -1."""
    step: Floats
    """(N,) its usual unexplained step, in sizes; NaN for a single frame."""

    def __len__(self) -> int:
        return len(self.frames)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


class Linker:
    """Cuts a clip's sightings into tracklets, a window at a time."""

    def __init__(self, scales: Scales) -> None:
        self._scales = scales
        self._parts: list[Tracklets] = []
        self._count = 0
        self._last: tuple[Trajectories, Ints] | None = None
        self.crowd = np.zeros(0)
        """For n = 1, 2, …, the frames' worth of evidence that n subjects are there at once."""

    @property
    def tracklets(self) -> Tracklets:
        return Tracklets.concatenate(self._parts)

    def link(self, seen: Trajectories, flow: FlowFields) -> Ints:
        """The tracklet of each sighting of the next window. `flow` includes the frame before it."""
        held, held_tracklet = self._last or (seen[:0], np.zeros(0, int))
        rows = Trajectories.concatenate([held, seen])
        size, carried = self._scales.sizes(rows.points), rows.points + motion_at(flow, rows.frame, rows.points)
        likely, sure, step = _links(rows, carried, size)
        opens = (sure < 0) | (rows.frame % LONGEST == 0) | (sure < len(held))
        head = _chain_ends(np.where(opens, -1, sure), len(rows))
        first, number = np.unique(head[len(held) :], return_inverse=True)
        tracklet = np.concatenate([held_tracklet, self._count + number, [-1]])
        own = np.arange(len(held), len(rows))
        ends = np.stack([first, own[least_of_each(number, -own)]], axis=1)
        following = np.full(len(rows), -1)
        following[likely[likely >= 0]] = np.flatnonzero(likely >= 0)
        evidence, apart = self._evidence(rows.score[own]), _apart(rows, size)[own]
        frames = np.bincount(number)
        velocity = np.stack([_velocity(rows, following, ends[:, 0]), _velocity(rows, likely, ends[:, 1])], axis=1)
        with np.errstate(invalid="ignore"):
            steps = np.bincount(number, np.where(opens, 0, step)[own]) / (frames - 1)
        self._parts.append(
            Tracklets(
                rows.frame[ends], rows.points[ends], carried[ends[:, 1]], velocity, rows.identity[ends],
                np.bincount(number, size[own]) / frames, np.bincount(number, evidence).astype(float),
                np.bincount(number, apart) / frames, tracklet[sure[first]], steps,
            )
        )  # fmt: skip
        self._count += len(first)
        self._count_crowd(seen.frame, evidence)
        latest = seen.frame == seen.frame.max(initial=0)
        self._last = seen[latest], tracklet[own][latest]
        return tracklet[own]

    def _evidence(self, score: Floats) -> Floats:
        relative = score / self._scales.sure_score
        return np.clip((relative - DOUBTFUL_SCORE) / DOUBTFUL_SCORE, -1, 1)

    def _count_crowd(self, frame: Ints, evidence: Floats) -> None:
        order = np.lexsort((-evidence, frame))
        crowd = np.bincount(np.arange(len(frame)) - np.searchsorted(frame, frame), np.maximum(evidence[order], 0))
        self.crowd = np.polynomial.polynomial.polyadd(np.append(self.crowd, 0), np.append(crowd, 0))


def _links(rows: Trajectories, carried: Floats, size: Floats) -> tuple[Ints, Ints, Floats]:
    """For each row: its likely predecessor in the frame before, the same if that is sure, and how far it is."""
    centre = centres(rows.points)
    now, then = pairs_by_frame(rows.frame, rows.frame + 1)
    reach = lengths(centre[now] - centre[then]) < 3 * size[then]
    now, then = now[reach], then[reach]
    distance = np.fmin(*(pose_distances(each[then], rows.points[now], size[then]) for each in (carried, rows.points)))
    mutual = np.intersect1d(least_of_each(now, distance), least_of_each(then, distance))
    mutual = mutual[distance[mutual] < max(0.3, 3 * np.median(distance[mutual]) if len(mutual) else 0)]
    likely, step, step_out = np.full(len(rows), -1), np.full(len(rows), np.inf), np.full(len(rows), np.inf)
    likely[now[mutual]] = then[mutual]
    step[now[mutual]] = step_out[then[mutual]] = distance[mutual]
    # A link is contested by a rival that is nearly as close, or by one nearby that begins or ends here.
    rival = likely[now] != then
    strong_then, strong_now = rows.score[then] > 0.3 * rows.score[now], rows.score[now] > 0.3 * rows.score[then]
    takes_in = (distance < 2 * step[now] + 0.1) | (np.isinf(step_out[then]) & (distance < 1))
    takes_out = (distance < 2 * step_out[then] + 0.1) | (np.isinf(step[now]) & (distance < 1))
    contested = np.isin(np.arange(len(rows)), now[rival & strong_then & takes_in])
    contested |= np.isin(likely, then[rival & strong_now & takes_out])
    return likely, np.where(contested, -1, likely), step


def _chain_ends(link: Ints, steps: int) -> Ints:
    """Where each row gets to by following links (-1 for none), `steps` rounded up to a power of two at most."""
    reached = np.where(link < 0, np.arange(len(link)), link)
    for _ in range((steps - 1).bit_length()):
        reached = reached[reached]
    return reached


def _velocity(rows: Trajectories, link: Ints, at: Ints) -> Floats:
    """Over the next few links from rows `at`; a little less if there are few."""
    other = _chain_ends(link, VELOCITY_STEPS)[at]
    frames = (rows.frame[other] - rows.frame[at])[:, None]
    moved = np.nan_to_num(known_mean(rows.points[other] - rows.points[at], axis=1))
    return moved * frames / (frames**2 + 0.5)


def _apart(rows: Trajectories, size: Floats) -> Bools:
    centre = centres(rows.points)
    one, other = pairs_by_frame(rows.frame, rows.frame)
    shadowed = (rows.score[other] > rows.score[one]) & (lengths(centre[one] - centre[other]) < 0.4 * size[other])
    return np.bincount(one, shadowed, len(rows)) == 0
