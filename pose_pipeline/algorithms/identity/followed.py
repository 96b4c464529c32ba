"""Tracks for a detector that follows its subjects itself, so that only their poses are left to decide."""

from collections import Counter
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
    """Yield each window's tracks, which are the candidates' identities. A `count` keeps those that go most places."""
    kept = _most_travelled(clip, scales.size_px, options.count)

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


def _most_travelled(clip: ClipInputs, size_px: float, count: int | None) -> list[int]:
    """The identities, in order. A ball or a heap stays in a few places, and a reflection keeps to the walls."""
    places: set[tuple[int, ...]] = set()
    for window in clip.windows():
        found = clip.candidates(*window)[0]
        visits = np.column_stack([found.identity, centres(found.points) // (size_px / 2)]).astype(int)
        places.update(map(tuple, np.unique(visits, axis=0).tolist()))
    return sorted(identity for identity, _ in Counter(place[0] for place in sorted(places)).most_common(count))


def _with_rivals(rows: Trajectories, size_px: float) -> Trajectories:
    one, other = pairs_by_frame(rows.frame, rows.frame)
    middle, rival = centres(rows.points), np.full(len(rows), -1)
    near = (one != other) & (lengths(middle[one] - middle[other]) < CONTACT * size_px)
    rival[one[near]] = rows.track[other[near]]
    return replace(rows, rival=rival)
