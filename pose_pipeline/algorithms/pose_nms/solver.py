"""Pose-NMS: merging candidate poses across space and time into trajectories (Burgos-Artizzu et al., BMVC 2013)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.flow.sampling import grid_of, motion_at
from pose_pipeline.algorithms.numerics.geometry import known_mean, lengths
from pose_pipeline.algorithms.pose_nms import bounded_kmeans
from pose_pipeline.algorithms.pose_nms.pose_space import PoseSpace
from pose_pipeline.core.arrays import Floats, Ints, read_only
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields

MOST_ROUNDS = 20
TOLERANCE = 0.01  # Refinement stops when a round lowers the loss by less than this share.


def pose_nms(
    candidates: Candidates,
    radius_px: ArrayLike,
    *,
    smoothing: float = 1.0,
    count: int | None = None,
    window: int | None = None,
    flow: FlowFields = NO_FLOW,
    space: PoseSpace | None = None,
    patience: int = 5,
    least_score: float = 0.0,
    restarts: int = 0,
    seed: int = 0,
) -> Trajectories:
    """Trajectories that stay close to the candidates and move smoothly, numbered from the best supported.

    A candidate supports the nearest centre whose keypoints are within `radius_px` of its own (root mean square,
    weighted by confidence); give one radius, or one for each. `smoothing` is the paper's λ; with `flow`, only
    motion that the flow does not explain is penalised. With `count`, so many tracks are fitted jointly. Without it,
    tracks are added until no candidate of `least_score` is left, and a track ends after `patience` empty frames.
    `window` is the paper's T: each run of so many frames is solved alone, and 1 gives single-frame Pose-NMS.
    Each of the `restarts` seeds the tracks in a random order, and the lowest loss wins.
    """
    radius = np.broadcast_to(np.asarray(radius_px, float), len(candidates))
    rng = np.random.default_rng(seed)
    starts = np.unique(candidates.frame // window, return_index=True)[1] if window else np.zeros(1, int)
    found, tracks = [Trajectories.of(candidates[:0])], 0
    for begin, end in zip(starts, [*starts[1:], len(candidates)], strict=False):
        if begin == end:
            continue
        problem = Problem(candidates[begin:end], radius[begin:end], flow, space)
        solutions = (
            problem.solve(problem.seed_order(rng if attempt else None, least_score), smoothing, count, patience)
            for attempt in range(restarts + 1)
        )
        found.append(problem.trajectories(min(solutions, key=lambda each: each.cost), tracks))
        tracks = int(found[-1].track.max(initial=tracks - 1)) + 1
    return Trajectories.concatenate(found)


@dataclass(frozen=True)
class Segment:
    """An initial guess at a track: its first frame, (frames, M, 2) centres, and (frames,) summed candidate scores."""

    first: int
    centres: Floats
    support: Floats


@dataclass(frozen=True)
class Solution:
    """The centres, as rows in order of frame. `owner` is the row that each candidate supports, or -1."""

    frame: Ints
    track: Ints
    centres: Floats
    owner: Ints
    losses: list[float]
    """Eq. 5 before the first round, and after each."""
    cost: float
    """The last loss, plus a price for each row if the count is free: more tracks would always lower the loss."""


class Problem:
    """One window's candidates, in the form that the kernels take. Frames count from the window's first."""

    def __init__(self, candidates: Candidates, radius: Floats, flow: FlowFields, space: PoseSpace | None) -> None:
        self.candidates, self.flow, self.space = candidates, flow, space
        self.start = int(candidates.frame[0])
        self.offsets = read_only(candidates.offsets(self.start, int(candidates.frame[-1]) + 1), np.int64)
        self.x = read_only(space.embed(candidates.points) if space else candidates.points, np.float32)
        belief = candidates.confidence.mean(axis=1, keepdims=True) if space else candidates.confidence
        self.w = read_only(np.where(np.isnan(self.x[..., 0]), 0, np.maximum(belief, 1e-3)), np.float32)
        self.z = read_only(radius**2, np.float64)
        self.scores = np.where(self.w.any(axis=1), candidates.score, 0).astype(float)
        self.circles = read_only(space.circles if space else np.zeros(self.x.shape[1]), np.float64)
        self.positions = space.positions if space else self.x.shape[1]

    def seed_order(self, rng: np.random.Generator | None, least_score: float) -> Ints:
        """The candidates that may start a track: the best first, or drawn in proportion to their scores."""
        keys = self.scores / (rng.exponential(size=len(self.scores)) if rng else 1)
        order = np.argsort(-keys, kind="stable")
        return order[self.scores[order] >= least_score]

    def solve(self, seeds: Ints, smoothing: float, count: int | None, patience: int) -> Solution:
        segments = self._one_at_a_time(seeds, patience)
        if count is not None:
            segments = _joined(segments, count, self.z.mean())
        return self._refine(segments, smoothing, row_price=0.0 if count else self.z.mean() * self.scores.mean() / 2)

    def _one_at_a_time(self, seeds: Ints, patience: int) -> list[Segment]:
        """Section 2.3: grow a track from a seed, remove the candidates near it, and repeat."""
        remaining, frame = self.scores.copy(), self.candidates.frame - self.start
        y = np.empty((len(self.offsets) - 1, *self.x.shape[1:]))
        owner, pull = np.empty(len(frame), np.int64), np.empty((*y.shape[:2], 3))
        fixed = (self.x, self.w, remaining, self.z, self.offsets, self.circles, self.positions, grid_of(self.flow))
        segments = []
        for seed in seeds.tolist():
            if remaining[seed]:
                t = int(frame[seed])
                y[t] = self.x[seed]
                last = bounded_kmeans.grow(*fixed, self.start, t, 1, patience, y, owner, pull)
                first = bounded_kmeans.grow(*fixed, self.start, t, -1, patience, y, owner, pull)
                near = slice(self.offsets[first], self.offsets[last + 1])
                taken = np.where(owner[near] >= 0, remaining[near], 0)
                support = np.bincount(frame[near] - first, taken, last + 1 - first).astype(float)
                segments.append(Segment(first, y[first : last + 1].copy(), support))
                remaining[near] -= taken
        return segments

    def _refine(self, segments: list[Segment], smoothing: float, row_price: float) -> Solution:
        """Section 2.2 for all tracks together. Each track's λ is relative to its own support in a frame."""
        spans = np.array([len(segment.support) for segment in segments], int)
        track = np.repeat(np.arange(len(segments)), spans)
        place = np.arange(len(track)) - np.repeat(np.cumsum(spans) - spans, spans)
        frame = np.array([segment.first for segment in segments], int)[track] + place
        order = np.argsort(frame, kind="stable")
        row_of = np.append(np.argsort(order), -1)
        before = np.where(place[order] > 0, row_of[order - 1], -1)
        after = np.where(place[order] < spans[track[order]] - 1, row_of[order + 1], -1)
        frame, track = frame[order], track[order]
        y = np.concatenate([np.empty((0, *self.x.shape[1:])), *(segment.centres for segment in segments)])[order]
        drift = motion_at(self.flow, frame + self.start, y)
        drift[:, self.positions :] = 0
        tension = np.array([smoothing * segment.support.mean() / y.shape[1] for segment in segments], float)[track]
        row_offsets = read_only(np.searchsorted(frame, np.arange(len(self.offsets))), np.int64)
        owner, pull = np.empty(len(self.x), np.int64), np.zeros((*y.shape[:2], 3))
        losses: list[float] = []
        for sweeps in [0] + [2 + 2 * int(np.sqrt(min(smoothing, 1e4)))] * MOST_ROUNDS:
            loss = bounded_kmeans.relax(y, pull, before, after, drift, tension, self.circles, sweeps)
            loss += bounded_kmeans.assign_all(
                self.x, self.w, self.scores, self.z, self.offsets, y, row_offsets, owner, pull
            )
            losses.append(loss)
            if sweeps and losses[-2] - loss <= TOLERANCE * loss:
                break
        return Solution(frame, track, y, owner, losses, losses[-1] + row_price * len(frame))

    def trajectories(self, solution: Solution, first_track: int) -> Trajectories:
        """The solution's tracks from their first supported frame to their last."""
        members, rows = self.candidates[solution.owner >= 0], len(solution.frame)
        owner = solution.owner[solution.owner >= 0]
        support = np.bincount(owner, members.score, rows)
        supported, best = np.unique(owner, return_index=True)
        score, identity = np.zeros(rows, np.float32), np.full(rows, -1, np.int32)
        score[supported], identity[supported] = members.score[best], members.identity[best]
        confidence = np.zeros((rows, members.points.shape[1]), np.float32)
        order = np.argsort(owner, kind="stable")
        confidence[supported] = np.maximum.reduceat(members.confidence[order], np.searchsorted(owner[order], supported))
        pinned = np.bincount(owner, members.pinned.any(axis=1), rows) > 0
        tracks = int(solution.track.max(initial=-1)) + 1
        first, last = np.full(tracks, len(self.offsets)), np.full(tracks, -1)
        np.minimum.at(first, solution.track[supported], solution.frame[supported])
        np.maximum.at(last, solution.track[supported], solution.frame[supported])
        rank = np.argsort(np.argsort(-np.bincount(solution.track, support), kind="stable"))
        points = self.space.restore(solution.centres) if self.space else solution.centres.astype(np.float32)
        found = Trajectories(
            solution.frame + self.start, rank[solution.track] + first_track, points, confidence,
            support.astype(np.float32), score, identity, pinned, np.full(rows, -1),
        )  # fmt: skip
        return found[(solution.frame >= first[solution.track]) & (solution.frame <= last[solution.track])]


def _joined(segments: list[Segment], count: int, cap: float) -> list[Segment]:
    """Join segments into at most `count` tracks. From the best supported on, each joins the nearest track."""
    tracks: list[dict[int, tuple[Floats, float]]] = []
    for segment in sorted(segments, key=lambda each: -each.support.sum()):
        new = {
            segment.first + t: (segment.centres[t], segment.support[t])
            for t in np.flatnonzero(segment.support).tolist()
        }
        jumps = [_squared_speed(track, new) for track in tracks]
        if len(tracks) < count and min(jumps, default=np.inf) > cap:
            tracks.append(new)
        elif min(jumps) < np.inf:
            nearest = int(np.argmin(jumps))
            tracks[nearest] = new | tracks[nearest]
    return [_bridged(track) for track in tracks if track]


def _squared_speed(track: dict[int, tuple[Floats, float]], new: dict[int, tuple[Floats, float]]) -> float:
    """The squared px per frame that a track needs to reach a segment; infinite if they mostly overlap in time."""
    free = np.array(sorted(new.keys() - track.keys()))
    if 2 * len(free) <= len(new) or not track:
        return np.inf
    gaps = np.abs(np.fromiter(track, int)[:, None] - free[[0, -1]])
    known, end = np.unravel_index(gaps.argmin(), gaps.shape)
    distance = known_mean(lengths(track[list(track)[known]][0] - new[free[-end]][0]), axis=0)
    return float(np.nan_to_num(distance / gaps.min()) ** 2)


def _bridged(track: dict[int, tuple[Floats, float]]) -> Segment:
    frames = np.array(sorted(track))
    span = np.arange(frames[0], frames[-1] + 1)
    known = np.array([track[frame][0] for frame in frames])
    centres = np.apply_along_axis(lambda values: np.interp(span, frames, values), 0, known)
    return Segment(int(frames[0]), centres, np.array([track[frame][1] if frame in track else 0.0 for frame in span]))
