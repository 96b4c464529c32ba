"""The moments that a person should look at, with the riskiest first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.tracks import Origin, Poses, RowSource
from pose_pipeline.algorithms.numerics.geometry import centres, lengths
from pose_pipeline.core.arrays import Floats, Ints

REASONS = {
    "contact": "one track could well have continued as the other",
    "reappeared": "a track comes back after an absence, and may be another subject",
    "jumped": "a track moves more than its own size in one frame",
    "renamed": "the pose file's name for the subject changes here",
    "repaired": "most of a pose was put right or filled for several frames",
    "unsure": "a point may well be far from the truth",
}
IDENTITY_RISKS = {"contact": 0.5, "jumped": 0.5, "renamed": 0.2, "reappeared": 0.1}
"""These are set, not fitted. A wrong identity is less likely than this, but it spoils all the frames that follow."""
LEAST_DOUBT, MOST_UNSURE = 0.05, 0.1
"""A frame is unsure if its doubt is above the first, and it is among this share of the clip's most doubtful frames."""
JOINED_WITHIN_S = 0.5
"""Doubts about identity that are this close in time are one moment."""
JOINED_WITHIN_FRAMES = {"repaired": 1, "unsure": 3}
LEAST_REPAIR_FRAMES = 8

Links = tuple[Ints, Ints, Ints, Ints]
"""The `frame`, `track`, `rival` and `identity` columns of some `Trajectories`."""


@dataclass
class Moment:
    start: int
    end: int
    """The last frame."""
    tracks: tuple[int, ...]
    reason: str
    """One of `REASONS`."""
    risk: float = 0.0
    """From 0 to 1: about the chance that a frame of it has a point over a quarter of the body's size from the truth."""


def doubtful_moments(clip: ClipInputs, links: Iterable[Links], poses: RowSource[Poses], size_px: float) -> list[Moment]:
    doubt = np.zeros(clip.stop, np.float32)
    for window in clip.windows():
        rows = poses(*window)
        np.maximum.at(doubt, rows.frame, _pose_doubt(rows))
    least_doubt = max(LEAST_DOUBT, float(np.quantile(doubt[clip.start :], 1 - MOST_UNSURE)))
    moments: list[Moment] = []
    latest: dict[tuple[tuple[int, ...], str], Moment] = {}
    for moment in chain(_of_identity(links), _of_poses(clip, poses, size_px, least_doubt)):
        earlier = latest.get((moment.tracks, moment.reason))
        reach = JOINED_WITHIN_FRAMES.get(moment.reason) or clip.frames_in(JOINED_WITHIN_S)
        if earlier and moment.start - earlier.end <= reach:
            earlier.end = max(earlier.end, moment.end)
        else:
            moments.append(moment)
            latest[moment.tracks, moment.reason] = moment
    for moment in moments:
        moment.risk = IDENTITY_RISKS.get(moment.reason) or float(doubt[moment.start : moment.end + 1].mean())
    lasting = (m for m in moments if m.reason != "repaired" or m.end - m.start + 1 >= LEAST_REPAIR_FRAMES)
    ranked = sorted(lasting, key=lambda moment: (-moment.risk, moment.start, moment.tracks, moment.reason))
    return list(_reviewable(ranked, MOST_UNSURE * (clip.stop - clip.start)))


def _reviewable(ranked: Iterable[Moment], most_frames: float) -> Iterator[Moment]:
    """Every doubt about an identity, and the riskiest others until they cover `most_frames`."""
    covered: set[int] = set()
    for moment in ranked:
        if moment.reason in IDENTITY_RISKS:
            yield moment
        elif len(covered) < most_frames:
            covered.update(range(moment.start, moment.end + 1))
            yield moment


def _pose_doubt(poses: Poses) -> Floats:
    """A pose's points tend to be wrong together, so its doubt is that of its most doubtful one."""
    return np.where(np.isfinite(poses.points[..., 0]), poses.doubt, 0).max(axis=1)


def _of_identity(links: Iterable[Links]) -> Iterator[Moment]:
    called: dict[int, int] = {}
    for frame, track, rival, name in links:
        for row in np.flatnonzero(rival >= 0):
            yield Moment(int(frame[row]), int(frame[row]), tuple(sorted((int(track[row]), int(rival[row])))), "contact")
        for each in np.unique(track[name >= 0]).tolist():
            own = np.flatnonzero((track == each) & (name >= 0))
            changes = np.diff(name[own], prepend=called.get(each, name[own[0]])) != 0
            yield from (Moment(t, t, (each,), "renamed") for t in frame[own[changes]].tolist())
            called[each] = name[own[-1]]


def _of_poses(clip: ClipInputs, poses: RowSource[Poses], size_px: float, least_doubt: float) -> Iterator[Moment]:
    last_seen: dict[int, int] = {}
    for start, stop in clip.windows():
        rows = poses(start - 1, stop)
        present, doubt = np.isfinite(rows.points[..., 0]), _pose_doubt(rows)
        guessed = 2 * (present & (rows.origin != Origin.DETECTED)).sum(axis=1) > present.sum(axis=1)
        for own in rows.by_track():
            frame, track = rows.frame[own], int(rows.track[own[0]])
            before = np.append(last_seen.get(track, frame[0]), frame[:-1])
            step = np.append(0, lengths(centres(np.diff(rows.points[own], axis=0))))
            last_seen[track] = int(frame[-1])
            for reason, first, when in (
                ("reappeared", before, frame - before > 1),
                ("jumped", before, (frame - before == 1) & (step > size_px)),
                ("repaired", frame, guessed[own]),
                ("unsure", frame, doubt[own] > least_doubt),
            ):
                yield from (Moment(int(first[row]), int(frame[row]), (track,), reason) for row in np.flatnonzero(when))
