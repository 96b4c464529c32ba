"""The clips on which the identity search is fitted, prepared so that only the search runs again for other weights.

Each clip's `trajectories` are scored before limb mixing and smoothing, so no gap has been filled.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import measure_scales
from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.subjects import described, link_subjects, merged_windows
from pose_pipeline.algorithms.identity.weights import IdentityWeights
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.tracking import DEFAULTS
from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.video import read_frames
from testbed import cases, scenes
from testbed.cleaning.cache import flow_of
from testbed.cleaning.clip import Clip, Tracks
from testbed.cleaning.matching import partners
from testbed.cleaning.sets import identities, rats
from testbed.faults import injected
from testbed.paths import DATA

THINNED_SHARE = 0.1
"""The small real sets are also tried with this share of their detections removed, so that luck counts for less."""
RAT_FRAMES = 1500


@dataclass(frozen=True)
class Footage:
    candidates: Candidates
    skeleton: Skeleton
    fps: float
    flow: FlowFields = NO_FLOW
    images: Callable[[], Iterable[Image]] | None = None
    image_size: tuple[int, int] | None = None

    def draws(self, count: int) -> Iterator["Footage"]:
        """Yield the footage as it is, and then thinned `count` times."""
        yield self
        for seed in range(count):
            kept = np.random.default_rng(seed).random(len(self.candidates)) >= THINNED_SHARE
            yield replace(self, candidates=self.candidates[kept])


class Trial:
    """One clip with its instances and their appearance, and a measure of the error in percent."""

    def __init__(self, footage: Footage, error: Callable[[Trajectories], float]) -> None:
        found, images = footage.candidates, footage.images
        skeleton, time_s = complete_skeleton(footage.skeleton, found.points), np.arange(found.frame[-1] + 1)
        clip = ClipInputs.of(found, skeleton, footage.flow, time_s / footage.fps)
        frames = (lambda: (image.view for image in images())) if images else None
        self._clip = clip = replace(clip, image_size=footage.image_size or clip.image_size, images=frames)
        self._scales, self._error = measure_scales(clip), error
        self._windows = list(merged_windows(self._clip, self._scales, DEFAULTS))
        self._looks = {
            (frame, points.tobytes()): look
            for rows, looks in described(clip, self._scales, (window.seen for window in self._windows))
            for frame, points, look in zip(rows.frame.tolist(), rows.points, looks, strict=True)
        }

    def error(self, weights: IdentityWeights) -> float:
        subjects = link_subjects(self._windows, self._described, self._clip, self._scales, DEFAULTS, [], weights)
        return self._error(Trajectories.concatenate(list(subjects.trajectories())))

    def _described(self, windows: Iterable[Trajectories]) -> Iterator[tuple[Trajectories, Floats]]:
        for rows in filter(len, windows):
            keys = zip(rows.frame.tolist(), (points.tobytes() for points in rows.points), strict=True)
            yield rows, np.array([self._looks[key] for key in keys])


def _filmed(case: cases.Case) -> Footage:
    def images() -> Iterator[Image]:
        return (frame.rgb() for frame in read_frames(case.video))

    return Footage(case.detections, case.skeleton, case.fps, flow_of(case.video), images)


def _idf1_error(truth: Candidates, rows: Trajectories, min_overlap: float | None = None) -> float:
    return 100 * (1 - identity_scores(rows.as_candidates(), truth, min_overlap=min_overlap).idf1)


def _shelf_error(clip: Clip, offered: Candidates, rows: Trajectories) -> float:
    """The share of the labelled people whom the input finds who are not on their own track."""
    assert clip.truth is not None
    found = partners(Tracks.of(offered, clip.frame_count, offered.rank).points, clip.truth) >= 0
    points = rows.dense(clip.frame_count)
    nearest, own = partners(points, clip.truth), partners(points, replace(clip.truth, by_frame=False))
    return 100 * float(((nearest != own) | (nearest < 0))[found].mean())


def shelf() -> Iterator[Trial]:
    for clip in identities.shelf_clips():
        for footage in Footage(clip.candidates, clip.skeleton, clip.fps, image_size=clip.image_size).draws(1):
            yield Trial(footage, partial(_shelf_error, clip, footage.candidates))


def home_cage() -> Iterator[Trial]:
    """The error is the share of labelled frames with a mouse off its own track."""
    case, clips = cases.animals(DATA, "homecage"), identities.home_cage_clips()

    def error(rows: Trajectories) -> float:
        wrong = identities.home_cage_figures(clips, [Tracks(rows.dense(clips[0].frame_count))])["identity errors"]
        return 100 * wrong / len(np.unique(case.truth.frame))

    yield Trial(_filmed(case), error)


def tud_campus() -> Iterator[Trial]:
    case = cases.tud_campus(DATA)
    for footage in _filmed(case).draws(2):
        yield Trial(footage, partial(_idf1_error, case.truth, min_overlap=0.5))


def flies() -> Iterator[Trial]:
    """The centered pair with SLEAP's fragments and without names, and the courting pair with injected faults."""
    case = cases.animals(DATA, "centered-pair")
    for each in (case, case.anonymous()):
        yield Trial(_filmed(each), partial(_idf1_error, case.truth))
    case = cases.reference(DATA, "courtship")
    faulty, _ = injected(cases.dense(case.truth), case.skeleton.mirror_pairs, (0, 2), 0)
    footage = Footage(from_dense(faulty), case.skeleton, case.fps, flow_of(case.video))
    yield Trial(footage, partial(_idf1_error, case.truth))


def rat_pairs() -> Iterator[Trial]:
    """There is no truth but the count. The error is the share of the file's poses that the two longest tracks lack."""

    def error(offered: int, rows: Trajectories) -> float:
        return 100 * (1 - np.sort(np.bincount(rows.track))[-2:].sum() / offered)

    for clip in rats.clips()[:: rats.FITTING_EVERY]:
        found = clip.candidates.between(0, RAT_FRAMES)
        yield Trial(Footage(found, clip.skeleton, clip.fps), partial(error, len(found)))


def rendered() -> Iterator[Trial]:
    for seed in (10, 11, 12):
        for scene, overlap in ((scenes.tussle(seed, frames=250), None), (scenes.street(seed), 0.5)):
            footage = Footage(scene.detections, scene.skeleton, 30, scene.flow, scene.images.copy)
            yield Trial(footage, partial(_idf1_error, scene.truth, min_overlap=overlap))


TRIALS = {
    "shelf": shelf,
    "home-cage": home_cage,
    "tud-campus": tud_campus,
    "flies": flies,
    "rats": rat_pairs,
    "rendered": rendered,
}
