"""Tracks for a detector that follows its subjects itself, so that only their poses are left to decide."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.subjects import MARGIN_FRAMES
from pose_pipeline.algorithms.numerics.geometry import centres, least_of_each, lengths, pairs_by_frame
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.pose_nms.instances import find_instances

CONTACT = 0.5
"""Subjects whose centres are within this many sizes could have been taken for each other."""


def followed_subjects(clip: ClipInputs, scales: Scales, options: TrackingOptions) -> Iterator[Trajectories]:
    """Yield each window's tracks, which are the candidates' identities. A `count` keeps those that are seen best."""
    seen = np.zeros(0)
    for window in clip.windows():
        found = clip.candidates(*window)[0]
        seen = np.bincount(np.append(np.arange(len(seen)), found.identity), np.append(seen, found.score)).astype(float)
    kept = np.sort(np.argsort(-seen, kind="stable")[: min(options.count or len(seen), np.count_nonzero(seen))])

    def merge(start: int, stop: int) -> Trajectories:
        wide = clip.widened(start, stop, MARGIN_FRAMES)
        candidates, flow = clip.candidates(*wide)[0], clip.flow.window(*wide)
        tracks = [Trajectories.of(candidates[:0])]
        for track, identity in enumerate(kept):
            own = candidates[candidates.identity == identity]
            rows = find_instances(own, flow, clip.skeleton, scales, options).between(start, stop)
            rows = rows[least_of_each(rows.frame, -rows.support)]
            tracks.append(replace(rows, track=np.full(len(rows), track), identity=np.full(len(rows), -1)))
        return _with_rivals(Trajectories.concatenate(tracks).sorted(), scales.size_px)

    return clip.each_window(merge)


def _with_rivals(rows: Trajectories, size_px: float) -> Trajectories:
    one, other = pairs_by_frame(rows.frame, rows.frame)
    middle, rival = centres(rows.points), np.full(len(rows), -1)
    near = (one != other) & (lengths(middle[one] - middle[other]) < CONTACT * size_px)
    rival[one[near]] = rows.track[other[near]]
    return replace(rows, rival=rival)
