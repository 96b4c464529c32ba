"""Who is there, from when to when: a whole clip's sightings, linked and given lasting identities."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol

import numpy as np

from pose_pipeline.algorithms.clip.inputs import Footage
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.appearance import LookBook, Looks, describe
from pose_pipeline.algorithms.identity.search import Identities, Scene, identify
from pose_pipeline.algorithms.identity.tracklets import Linker, Tracklets, drift_of
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.pose_nms.instances import sight
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

MARGIN = 16
LEAST_STAY_S, LEAST_STAY_FRAMES = 1.0, 12
"""How long a newcomer must be seen, unless the clip is very short."""
SETTLED_CROWD = 0.1
"""n subjects belong to the scene if they are seen together for this share of the time that any is."""
DOUBTFUL, AMONG_CLUTTER = 0.3, 0.55
"""See `Linker`. An n-best detector reports its clutter too, and without a count nothing else keeps that out."""
HIDDEN = 3
"""More subjects than were ever seen together, where they come and go."""
CLEAR_MARGIN = 6.0
"""If every tracklet's subject is this much likelier than any other, appearance could change nothing."""
DOUBTFUL_MARGIN = 4.0
LOOK_EVERY = 4
"""Frames; and each tracklet is looked at in its first and last."""


class Shelf(Protocol):
    """Keeps sightings until the whole clip has been seen. A list will do; a file keeps memory flat."""

    def append(self, sightings: Trajectories, /) -> None: ...

    def __iter__(self) -> Iterator[Trajectories]: ...


@dataclass(frozen=True)
class Subjects:
    sightings: Iterable[Trajectories]
    """Window by window, with each row's tracklet as its track."""
    tracklets: Tracklets
    identities: Identities

    def trajectories(self) -> Iterator[Trajectories]:
        """Window by window, the rows that belong to a subject, with the subject as their track."""
        subject = self.identities.subject
        rival = np.where(self.identities.margin < DOUBTFUL_MARGIN, self.identities.rival, -1)
        for rows in self.sightings:
            opens = rows.frame == self.tracklets.frames[rows.track, 0]
            named = replace(rows, track=subject[rows.track], rival=np.where(opens, rival[rows.track], -1))
            yield named[named.track >= 0].sorted()


def find_subjects(footage: Footage, scales: Scales, options: TrackingOptions, shelf: Shelf) -> Subjects:
    stay = max(min(max(footage.frames_in(LEAST_STAY_S), LEAST_STAY_FRAMES), (footage.stop - footage.start) // 4), 1)
    linker = Linker(scales, stay, AMONG_CLUTTER if scales.n_best and not options.count else DOUBTFUL)

    def look(start: int, stop: int) -> tuple[Trajectories, Floats, Ints, set[int]]:
        wide = footage.widened(start, stop, MARGIN)
        candidates, flow = footage.candidates(*wide)[0], footage.flow.window(*wide)
        seen = sight(candidates, flow, footage.skeleton, scales, options).between(start, stop)
        offered = _most_from_one_network(candidates.between(start, stop), start, stop)
        return seen, drift_of(seen, flow), offered[seen.frame - start], set(offered.tolist())

    offers: set[int] = set()
    for seen, drift, room, offered in footage.each_window(look):
        shelf.append(replace(seen, track=linker.link(seen, drift, room)))
        offers |= offered
    tracklets = linker.tracklets
    residents = max(int((linker.crowd > SETTLED_CROWD * linker.crowd.max(initial=0)).sum()), 1)
    most = max(residents, linker.peak_crowd)
    # A file with the same number of poses in every frame, as DeepLabCut writes, is of a fixed cast.
    closed = len(offers) == 1 and not scales.n_best
    scene = Scene(_bounds(footage, tracklets), residents, most, closed, stay, footage.flow)
    looks = cache(lambda: _looks(footage, scales, tracklets, shelf) if options.appearance else None)
    # A count is a cap. Places that nobody is seen to need would else be taken by subjects that return from hiding.
    if not options.count or options.count > most:
        identities = _identify(tracklets, scene, looks)
        if not options.count or identities.subject.max(initial=-1) < options.count:
            return Subjects(shelf, tracklets, identities)
    scene = replace(scene, residents=options.count, most=options.count, closed=True)
    return Subjects(shelf, tracklets, _identify(tracklets, scene, looks))


def _identify(tracklets: Tracklets, scene: Scene, looks: Callable[[], Looks | None]) -> Identities:
    identities = identify(tracklets, scene)
    if not scene.closed and scene.most > 1 and identities.has_traffic:
        # Where subjects come and go, some are hidden behind others even when the most are seen.
        scene = replace(scene, most=scene.most + HIDDEN)
        identities = identify(tracklets, scene)
    if (identities.margin < CLEAR_MARGIN).any() and (known := looks()):
        identities = identify(tracklets, scene, known)
    return identities


def _most_from_one_network(candidates: Candidates, start: int, stop: int) -> Ints:
    """For each frame. However an ensemble's members disagree, there are no more subjects than that."""
    counts = np.zeros((stop - start, candidates.network.max(initial=0) + 1), int)
    np.add.at(counts, (candidates.frame - start, candidates.network), 1)
    return counts.max(axis=1)


def _bounds(footage: Footage, tracklets: Tracklets) -> Floats:
    if footage.image_size:
        return np.array([(0, 0), footage.image_size], float)
    points = tracklets.ends.reshape(-1, 2)
    return np.stack([np.fmin.reduce(points, initial=0), np.fmax.reduce(points, initial=0)]).astype(float)


def _looks(footage: Footage, scales: Scales, tracklets: Tracklets, sightings: Iterable[Trajectories]) -> Looks | None:
    book = LookBook(tracklets)
    images = enumerate(footage.images()) if footage.images else None
    for rows in sightings:
        rows = rows[
            (rows.frame % LOOK_EVERY == 0) | (rows.frame[:, None] == tracklets.frames[rows.track, ::2]).any(axis=1)
        ]
        if images is None:
            book.add(rows.track, rows.frame, describe(rows.points, footage.skeleton, scales.size_px, None))
            continue
        for frame in np.unique(rows.frame).tolist():
            image = next(convert for number, convert in images if number == frame)()
            here = rows.between(frame, frame + 1)
            book.add(here.track, here.frame, describe(here.points, footage.skeleton, scales.size_px, image))
    return book.looks()
