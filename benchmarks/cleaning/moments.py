"""The doubtful moments of a tracked clip, by the rules of the `doubtful_moments` stage but on arrays."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from benchmarks.cleaning.clip import Moment
from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.numerics.geometry import centres, lengths
from pose_pipeline.algorithms.tracking import Tracked

JOINED_WITHIN_S = 0.5
LEAST_REPAIR_FRAMES = 8
Event = tuple[tuple[int, ...], str, int, int]
"""The tracks, the reason, the first frame and the last."""


def ranked_moments(tracked: Tracked, fps: float) -> list[Moment]:
    """Return the moments, most doubtful first.

    The stage does not rank them, so they are in its order, which is that of time. This is the benchmark's only source
    of moments: once `track_poses` ranks its own, return those here and delete the rest of this file.
    """
    runs: dict[tuple[tuple[int, ...], str], list[Moment]] = {}
    for tracks, reason, start, end in (*_of_identity(tracked), *_of_poses(tracked)):
        own = runs.setdefault((tracks, reason), [])
        if own and start - own[-1].end <= (1 if reason == "repaired" else ceil(JOINED_WITHIN_S * fps)):
            own[-1] = Moment(own[-1].start, max(own[-1].end, end))
        else:
            own.append(Moment(start, end))
    return sorted(
        moment
        for (_, reason), own in runs.items()
        for moment in own
        if reason != "repaired" or moment.end - moment.start + 1 >= LEAST_REPAIR_FRAMES
    )


def _of_identity(tracked: Tracked) -> Iterator[Event]:
    rows = tracked.trajectories
    for row in np.flatnonzero(rows.rival >= 0):
        frame = int(rows.frame[row])
        yield tuple(sorted((int(rows.track[row]), int(rows.rival[row])))), "contact", frame, frame
    for own in rows.by_track():
        named = own[rows.identity[own] >= 0]
        for frame in rows.frame[named[1:][np.diff(rows.identity[named]) != 0]].tolist():
            yield (int(rows.track[own[0]]),), "renamed", frame, frame


def _of_poses(tracked: Tracked) -> Iterator[Event]:
    rows = tracked.poses
    present, detected = np.isfinite(rows.points[..., 0]), rows.origin == Origin.DETECTED
    guessed = (present & ~detected).sum(axis=1) > (present & detected).sum(axis=1)
    for own in rows.by_track():
        frame = rows.frame[own]
        before = np.append(frame[0], frame[:-1])
        step = np.append(0, lengths(centres(np.diff(rows.points[own], axis=0))))
        for reason, first, when in (
            ("reappeared", before, frame - before > 1),
            ("jumped", before, (frame - before == 1) & (step > tracked.scales.size_px)),
            ("repaired", frame, guessed[own]),
        ):
            for row in np.flatnonzero(when):
                yield (int(rows.track[own[0]]),), reason, int(first[row]), int(frame[row])
