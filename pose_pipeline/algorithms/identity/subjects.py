"""Finding a clip's subjects: its instances are linked into tracklets, and those are given lasting identities."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.appearance import Appearance, AppearanceSums, describe
from pose_pipeline.algorithms.identity.file_names import FileNames
from pose_pipeline.algorithms.identity.search import Identities, Scene, identify
from pose_pipeline.algorithms.identity.tracklets import Linker, Tracklets, flow_at_middles
from pose_pipeline.algorithms.identity.weights import WEIGHTS, IdentityWeights
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.pose_nms.instances import find_instances
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

MARGIN_FRAMES = 16
LEAST_STAY_S, LEAST_STAY_FRAMES = 1.0, 12
"""A new subject must be seen for this many seconds and frames, unless the clip is very short."""
RESIDENT_TIME_SHARE = 0.1
"""A clip usually has n subjects if n are seen together for this share of the time that any is seen."""
N_BEST_NEUTRAL_SCORE = 0.55
"""The neutral score for an n-best detector without a count. It is higher, to keep clutter out."""
CLEAR_MARGIN = 6.0
"""Appearance is not read if every tracklet's subject leads by these log odds, since it could change nothing."""
DOUBTFUL_MARGIN = 4.0  # A lead of lower log odds is reported, with the rival subject.
APPEARANCE_STRIDE = 4
"""Appearance is sampled once in this many frames, and in each tracklet's first and last frame."""


class InstanceStore(Protocol):
    """Keeps instances until the whole clip has been read. A list will do, and a file keeps memory flat."""

    def append(self, instances: Trajectories, /) -> None: ...

    def __iter__(self) -> Iterator[Trajectories]: ...


class Merged(NamedTuple):
    """One window's instances."""

    seen: Trajectories
    drift: Floats
    """The flow at their middles."""
    offered: Ints
    """For each of the window's frames, the most candidates from any one network."""
    start: int


Describer = Callable[[Iterable[Trajectories]], Iterable[tuple[Trajectories, Floats]]]
"""Given rows in order of frame, it yields them again with the descriptions of their appearance."""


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
    windows = merged_windows(clip, scales, options)
    return link_subjects(windows, partial(described, clip, scales), clip, scales, options, store)


def merged_windows(clip: ClipInputs, scales: Scales, options: TrackingOptions) -> Iterator[Merged]:
    def merge(start: int, stop: int) -> Merged:
        wide = clip.widened(start, stop, MARGIN_FRAMES)
        candidates, flow = clip.candidates(*wide)[0], clip.flow.window(*wide)
        seen = find_instances(candidates, flow, clip.skeleton, scales, options).between(start, stop)
        offered = _most_from_one_network(candidates.between(start, stop), start, stop)
        return Merged(seen, flow_at_middles(seen, flow), offered, start)

    return clip.each_window(merge)


def link_subjects(
    windows: Iterable[Merged],
    describer: Describer,
    clip: ClipInputs,
    scales: Scales,
    options: TrackingOptions,
    store: InstanceStore,
    weights: IdentityWeights = WEIGHTS,
) -> Subjects:
    """Do the part of `find_subjects` that depends on the weights."""
    stay = max(min(max(clip.frames_in(LEAST_STAY_S), LEAST_STAY_FRAMES), (clip.stop - clip.start) // 4), 1)
    neutral = N_BEST_NEUTRAL_SCORE if scales.n_best and not options.count else weights.neutral_score
    linker = Linker(scales, stay, neutral, weights)
    offers: set[int] = set()
    for seen, drift, offered, start in windows:
        store.append(replace(seen, track=linker.link(seen, drift, offered[seen.frame - start])))
        offers.update(offered.tolist())
    tracklets = linker.tracklets
    names = FileNames.of(tracklets, stay)
    crowd = int((linker.crowd > RESIDENT_TIME_SHARE * linker.crowd.max(initial=0)).sum())
    residents = max(crowd, names.at_once, 1)
    most = max(residents, linker.peak_crowd)
    # A file with the same number of poses in every frame, as DeepLabCut writes, has a fixed set of subjects.
    closed = len(offers) == 1 and not scales.n_best and (names.count or 0) <= max(offers)
    scene = Scene(_bounds(clip, tracklets), residents, most, closed, stay, clip.flow, names, weights)
    has_colours = clip.images is not None
    appearance = cache(lambda: _appearance(describer, tracklets, store, has_colours) if options.appearance else None)
    # A file that names every pose has no more subjects than names, unless more are seen together.
    count = options.count or (names.count if names.count and names.count >= most else None)
    # A count is only an upper limit. Spare slots would turn subjects that return from hiding into new ones.
    if not count or count > most:
        identities = _identify(tracklets, scene, appearance)
        if not count or identities.subject.max(initial=-1) < count:
            return Subjects(store, tracklets, identities)
    scene = replace(scene, residents=count, most=count, closed=True)
    return Subjects(store, tracklets, _identify(tracklets, scene, appearance))


def _identify(tracklets: Tracklets, scene: Scene, appearance: Callable[[], Appearance | None]) -> Identities:
    identities = identify(tracklets, scene)
    if not scene.closed and scene.most > 1 and identities.has_turnover:
        # Where subjects come and go, some are hidden behind others even when the most are seen.
        scene = replace(scene, most=scene.most + int(scene.weights.occluded_subjects))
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


def described(
    clip: ClipInputs, scales: Scales, windows: Iterable[Trajectories]
) -> Iterator[tuple[Trajectories, Floats]]:
    """The `Describer` that reads the clip's images, if it has any."""
    images = enumerate(clip.images()) if clip.images else None
    for rows in windows:
        if images is None:
            yield rows, describe(rows.points, clip.skeleton, scales.size_px, None)
            continue
        for frame in np.unique(rows.frame).tolist():
            image = next(convert for number, convert in images if number == frame)()
            here = rows.between(frame, frame + 1)
            yield here, describe(here.points, clip.skeleton, scales.size_px, image)


def _appearance(
    describer: Describer, tracklets: Tracklets, store: InstanceStore, has_colours: bool
) -> Appearance | None:
    def sampled(rows: Trajectories) -> Trajectories:
        at_an_end = (rows.frame[:, None] == tracklets.frames[rows.track, ::2]).any(axis=1)
        return rows[at_an_end | (rows.frame % APPEARANCE_STRIDE == 0)]

    sums = AppearanceSums(tracklets, has_colours)
    for rows, descriptions in describer(map(sampled, store)):
        sums.add(rows.track, rows.frame, descriptions)
    return sums.fit()
