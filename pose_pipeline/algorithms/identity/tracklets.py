"""Linking instances into tracklets: short runs that are surely of one subject, and end at any doubt."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.body.plausibility import implausibility
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.flow.sampling import motion_at
from pose_pipeline.algorithms.identity.weights import IdentityWeights
from pose_pipeline.algorithms.numerics.geometry import (
    centres,
    known_mean,
    known_quantile,
    least_of_each,
    lengths,
    pairs_by_frame,
    pose_distances,
)
from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowFields

MAX_LENGTH = 64
"""The most frames in a tracklet. Short ones can be kept or dropped separately, and compete on equal terms."""
VELOCITY_FRAMES = 6
"""A tracklet's final velocity is measured over this many frames."""
PINNED_EVIDENCE = 100.0
"""The evidence that a tracklet gains from a person having placed a point of it."""
SCATTER_FRAMES = 32
"""The detector's scatter is averaged over this many frames before and after each instance."""


@dataclass(frozen=True)
class Tracklets(ArrayTable):
    """N tracklets, in order of first frame."""

    frames: Ints
    """(N, 3) the first frame, one shortly before the end, and the last."""
    middles: Floats
    """(N, 3, 2) the median of the keypoints in those frames."""
    ends: Floats
    """(N, 2, K, 2) the first and last poses."""
    identity: Ints
    """(N,) its name in the pose file, or -1. A tracklet ends where the name changes."""
    size_px: Floats
    evidence: Floats
    """(N,) the evidence that it is a subject, summed over frames: from -1 for a faint one to 1 for a sure one."""
    quality: Floats
    """(N,) its mean score, relative to a sure one, and less if its shape is unusual."""
    apart: Floats
    """(N,) the share of its frames in which it is clear of better instances."""
    follows: Ints
    """(N,) the tracklet that it surely continues, or -1."""
    scatter: Floats
    """(N,) the detector's error in a middle around that time, along one axis and in subject sizes."""


class Linker:
    """Links a clip's instances into tracklets, a window at a time."""

    def __init__(self, scales: Scales, stay: int, neutral: float, weights: IdentityWeights) -> None:
        """An instance with the share `neutral` of a sure score is no evidence for or against a subject."""
        self._scales, self._stay, self._neutral, self._weights = scales, stay, neutral, weights
        self._parts: list[Tracklets] = []
        self._count = 0
        self._last: tuple[Trajectories, Floats, Ints] | None = None
        self.crowd: Floats = np.zeros(0)
        """For n = 1, 2, …, the frames' worth of evidence that n subjects are there at once."""
        self.peak_crowd = 0
        """The most subjects that were there together for half of `stay` frames."""

    @property
    def tracklets(self) -> Tracklets:
        return Tracklets.concatenate(self._parts)

    def link(self, seen: Trajectories, drift: Floats, most: Ints) -> Ints:
        """Return the tracklet of each instance of the next window, given their `flow_at_middles`.

        `most` says, for each instance, how many subjects its frame can hold.
        """
        held, held_drift, held_tracklet = self._last or (seen[:0], drift[:0], np.zeros(0, int))
        rows = Trajectories.concatenate([held, seen])
        weights = self._weights
        size = self._scales.sizes(rows.points)
        middle = _middles(rows.points) if weights.completion else known_quantile(rows.points, 0.5, axis=1)
        sure, scatter = _links(rows, middle, size, np.concatenate([held_drift, drift]))
        scatter = _local_scatter(scatter, rows.frame)
        cut = (rows.frame % MAX_LENGTH == 0) | (sure < len(held)) | (rows.identity != rows.identity[sure])
        head = _chain_starts(np.where(cut, -1, sure))
        own = np.arange(len(held), len(rows))
        first, number = np.unique(head[own], return_inverse=True)
        tracklet = np.concatenate([held_tracklet, self._count + number, [-1]])
        frames, in_order = np.bincount(number), own[np.argsort(number, kind="stable")]
        ends = np.cumsum(frames) - 1
        marks = np.stack([first, in_order[ends - np.minimum(frames - 1, VELOCITY_FRAMES)], in_order[ends]], axis=1)
        apart = _apart(rows, middle, size * np.maximum(weights.duplicate_distance, 3 * scatter))[own] | seen.pinned
        relative = seen.score / self._scales.sure_score
        known = np.isfinite(seen.points[..., 0]).sum(axis=1)
        evidence = np.clip((relative - self._neutral) / 0.3, -1, 1)
        misplaced = implausibility(seen.points, self._scales.size_px).sum(axis=1) / known
        plausible = np.maximum(1 - weights.implausibility * misplaced, 0.2)
        self._parts.append(
            Tracklets(
                frames=rows.frame[marks],
                middles=middle[marks],
                ends=rows.points[marks[:, ::2]],
                identity=rows.identity[first],
                size_px=np.bincount(number, size[own]) / frames,
                evidence=np.bincount(number, evidence)
                + PINNED_EVIDENCE * np.minimum(np.bincount(number, seen.pinned), 1),
                quality=np.bincount(number, relative * plausible) / frames,
                apart=np.bincount(number, apart) / frames,
                follows=tracklet[sure[first]],
                scatter=np.bincount(number, scatter[own]) / frames,
            )
        )
        self._count += len(first)
        self._count_crowd(seen.frame, evidence * apart, most)
        latest = seen.frame == seen.frame.max(initial=0)
        self._last = seen[latest], drift[latest], tracklet[own][latest]
        return tracklet[own]

    def _count_crowd(self, frame: Ints, evidence: Floats, most: Ints) -> None:
        place = np.arange(len(frame)) - np.searchsorted(frame, frame)
        evidence = evidence[np.lexsort((-evidence, frame))] * (place < most)
        places = np.append(np.arange(len(self.crowd)), place)
        self.crowd = np.bincount(places, np.append(self.crowd, np.maximum(evidence, 0))).astype(float)
        for rank in range(self.peak_crowd, len(self.crowd)):
            when, total = frame[place == rank], np.append(0, np.cumsum(evidence[place == rank]))
            if (total[np.searchsorted(when, when + self._stay)] - total[:-1] >= self._stay / 2).any():
                self.peak_crowd = rank + 1


def flow_at_middles(seen: Trajectories, flow: FlowFields) -> Floats:
    """(N, 1, 2) the flow at each instance's middle, in pixels."""
    return motion_at(flow, seen.frame, known_quantile(seen.points, 0.5, axis=1)[:, None])


def _middles(points: Floats) -> Floats:
    """(N, 2) the median of each pose's keypoints, with the missing ones put where they usually lie.

    So a person's middle does not leap when their legs are hidden.
    """
    known = np.isfinite(points[..., 0]).sum(axis=1)
    whole = points[known >= known_quantile(known, 0.5)]
    usual = known_mean(whole - centres(whole)[:, None], axis=0)
    guessed = usual + known_quantile(points - usual, 0.5, axis=1)[:, None]
    return known_quantile(np.where(np.isnan(points), guessed, points), 0.5, axis=1)


def _links(rows: Trajectories, middle: Floats, size: Floats, drift: Floats) -> tuple[Ints, Floats]:
    """Return each row's certain predecessor in the frame before or -1, and its scatter (NaN if nothing is near)."""
    now, then = pairs_by_frame(rows.frame, rows.frame + 1)
    reach = lengths(middle[now] - middle[then]) < 3 * size[then]
    now, then = now[reach], then[reach]
    carried = rows.points + drift
    distance = np.fmin(*(pose_distances(each[then], rows.points[now], size[then]) for each in (carried, rows.points)))
    nearest, scatter = least_of_each(now, distance), np.full(len(rows), np.nan)
    scatter[now[nearest]] = lengths(known_quantile(carried, 0.5, 1)[then] - middle[now])[nearest] / size[then[nearest]]
    mutual = np.intersect1d(nearest, least_of_each(then, distance))
    mutual = mutual[distance[mutual] < max(0.25, 3 * np.median(distance[mutual]) if len(mutual) else 0)]
    likely, step_in, step_out = np.full(len(rows), -1), np.full(len(rows), np.inf), np.full(len(rows), np.inf)
    likely[now[mutual]] = then[mutual]
    step_in[now[mutual]] = step_out[then[mutual]] = distance[mutual]
    # A link is contested by a rival that is nearly as close, or by one nearby that begins or ends here.
    rival = likely[now] != then
    strong_then, strong_now = rows.score[then] > 0.3 * rows.score[now], rows.score[now] > 0.3 * rows.score[then]
    takes_in = (distance < 2 * step_in[now] + 0.1) | (np.isinf(step_out[then]) & (distance < 1))
    takes_out = (distance < 2 * step_out[then] + 0.1) | (np.isinf(step_in[now]) & (distance < 1))
    contested = np.isin(np.arange(len(rows)), now[rival & strong_then & takes_in])
    contested |= np.isin(likely, then[rival & strong_now & takes_out])
    return np.where(contested, -1, likely), scatter


def _local_scatter(scatter: Floats, frame: Ints) -> Floats:
    """Estimate the deviation along one axis around each frame, since a detector's error varies over time."""
    known = np.isfinite(scatter)
    begin, end = np.searchsorted(frame, [frame - SCATTER_FRAMES, frame + SCATTER_FRAMES])
    total, count = (np.append(0, np.cumsum(each)) for each in (np.where(known, np.minimum(scatter, 1), 0), known))
    return 0.8 * (total[end] - total[begin]) / np.maximum(count[end] - count[begin], 1)


def _chain_starts(link: Ints) -> Ints:
    """Return the first row of each row's chain of links (-1 for none). Chains are at most `MAX_LENGTH` long."""
    reached = np.where(link < 0, np.arange(len(link)), link)
    for _ in range((MAX_LENGTH - 1).bit_length()):
        reached = reached[reached]
    return reached


def _apart(rows: Trajectories, middle: Floats, duplicate_px: Floats) -> Bools:
    one, other = pairs_by_frame(rows.frame, rows.frame)
    overlapped = (rows.score[other] > rows.score[one]) & (lengths(middle[one] - middle[other]) < duplicate_px[other])
    return np.bincount(one, overlapped, len(rows)) == 0
