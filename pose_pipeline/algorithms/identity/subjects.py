"""Finding a clip's subjects: its instances are linked into tracklets, and those are given lasting identities."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.appearance import Appearance, AppearanceSums, describe
from pose_pipeline.algorithms.identity.search import Identities, Scene, identify
from pose_pipeline.algorithms.identity.tracklets import Linker, Tracklets, flow_at_middles
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.pose_nms.instances import find_instances
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

MARGIN_FRAMES = 16
LEAST_STAY_S, LEAST_STAY_FRAMES = 1.0, 12
"""A new subject must be seen for this many seconds and frames, unless the clip is very short."""
RESIDENT_TIME_SHARE = 0.1
"""A clip usually has n subjects if n are seen together for this share of the time that any is seen."""
NEUTRAL_SCORE, N_BEST_NEUTRAL_SCORE = 0.3, 0.55
"""The `Linker`'s neutral score. It is higher for an n-best detector without a count, to keep clutter out."""
OCCLUDED_SUBJECTS = 3
"""Where subjects come and go, the search allows this many more than were ever seen together."""
CLEAR_MARGIN = 6.0
"""Appearance is not read if every tracklet's subject leads by these log odds, since it could change nothing."""
DOUBTFUL_MARGIN = 4.0  # A lead of lower log odds is reported, with the rival subject.
APPEARANCE_STRIDE = 4
"""Appearance is sampled once in this many frames, and in each tracklet's first and last frame."""


class InstanceStore(Protocol):
    """Keeps instances until the whole clip has been read. A list will do, and a file keeps memory flat."""

    def append(self, instances: Trajectories, /) -> None: ...

    def __iter__(self) -> Iterator[Trajectories]: ...


@dataclass(frozen=True)
class Subjects:
    instances: Iterable[Trajectories]
    """The instances of each window, with each row's tracklet as its track."""
    tracklets: Tracklets
    identities: Identities

    def trajectories(self) -> Iterator[Trajectories]:
        """Yield for each window the rows that belong to a subject, with the subject as their track."""
        subject = self.identities.subject
        rival = np.where(self.identities.margin < DOUBTFUL_MARGIN, self.identities.rival, -1)
        for rows in self.instances:
            opens = rows.frame == self.tracklets.frames[rows.track, 0]
            named = replace(rows, track=subject[rows.track], rival=np.where(opens, rival[rows.track], -1))
            yield named[named.track >= 0].sorted()


def find_subjects(clip: ClipInputs, scales: Scales, options: TrackingOptions, store: InstanceStore) -> Subjects:
    stay = max(min(max(clip.frames_in(LEAST_STAY_S), LEAST_STAY_FRAMES), (clip.stop - clip.start) // 4), 1)
    linker = Linker(scales, stay, N_BEST_NEUTRAL_SCORE if scales.n_best and not options.count else NEUTRAL_SCORE)

    def merge(start: int, stop: int) -> tuple[Trajectories, Floats, Ints, set[int]]:
        wide = clip.widened(start, stop, MARGIN_FRAMES)
        candidates, flow = clip.candidates(*wide)[0], clip.flow.window(*wide)
        seen = find_instances(candidates, flow, clip.skeleton, scales, options).between(start, stop)
        offered = _most_from_one_network(candidates.between(start, stop), start, stop)
        return seen, flow_at_middles(seen, flow), offered[seen.frame - start], set(offered.tolist())

    offers: set[int] = set()
    for seen, drift, room, offered in clip.each_window(merge):
        store.append(replace(seen, track=linker.link(seen, drift, room)))
        offers |= offered
    tracklets = linker.tracklets
    residents = max(int((linker.crowd > RESIDENT_TIME_SHARE * linker.crowd.max(initial=0)).sum()), 1)
    most = max(residents, linker.peak_crowd)
    # A file with the same number of poses in every frame, as DeepLabCut writes, has a fixed set of subjects.
    closed = len(offers) == 1 and not scales.n_best
    scene = Scene(_bounds(clip, tracklets), residents, most, closed, stay, clip.flow)
    appearance = cache(lambda: _appearance(clip, scales, tracklets, store) if options.appearance else None)
    # A count is only an upper limit. Spare slots would turn subjects that return from hiding into new ones.
    if not options.count or options.count > most:
        identities = _identify(tracklets, scene, appearance)
        if not options.count or identities.subject.max(initial=-1) < options.count:
            return Subjects(store, tracklets, identities)
    scene = replace(scene, residents=options.count, most=options.count, closed=True)
    return Subjects(store, tracklets, _identify(tracklets, scene, appearance))


def _identify(tracklets: Tracklets, scene: Scene, appearance: Callable[[], Appearance | None]) -> Identities:
    identities = identify(tracklets, scene)
    if not scene.closed and scene.most > 1 and identities.has_turnover:
        # Where subjects come and go, some are hidden behind others even when the most are seen.
        scene = replace(scene, most=scene.most + OCCLUDED_SUBJECTS)
        identities = identify(tracklets, scene)
    if (identities.margin < CLEAR_MARGIN).any() and (known := appearance()):
        identities = identify(tracklets, scene, known)
    return identities


def _most_from_one_network(candidates: Candidates, start: int, stop: int) -> Ints:
    """For each frame, return the most candidates from any one network. There are no more subjects than that."""
    counts = np.zeros((stop - start, candidates.network.max(initial=0) + 1), int)
    np.add.at(counts, (candidates.frame - start, candidates.network), 1)
    return counts.max(axis=1)


def _bounds(clip: ClipInputs, tracklets: Tracklets) -> Floats:
    if clip.image_size:
        return np.array([(0, 0), clip.image_size], float)
    points = tracklets.ends.reshape(-1, 2)
    return np.stack([np.fmin.reduce(points, initial=0), np.fmax.reduce(points, initial=0)]).astype(float)


def _appearance(clip: ClipInputs, scales: Scales, tracklets: Tracklets, store: InstanceStore) -> Appearance | None:
    sums = AppearanceSums(tracklets)
    images = enumerate(clip.images()) if clip.images else None
    for rows in store:
        at_an_end = (rows.frame[:, None] == tracklets.frames[rows.track, ::2]).any(axis=1)
        rows = rows[at_an_end | (rows.frame % APPEARANCE_STRIDE == 0)]
        if images is None:
            sums.add(rows.track, rows.frame, describe(rows.points, clip.skeleton, scales.size_px, None))
            continue
        for frame in np.unique(rows.frame).tolist():
            image = next(convert for number, convert in images if number == frame)()
            here = rows.between(frame, frame + 1)
            sums.add(here.track, here.frame, describe(here.points, clip.skeleton, scales.size_px, image))
    return sums.fit()
