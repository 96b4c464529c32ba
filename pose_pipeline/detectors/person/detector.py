"""The `person` detector."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowSource
from pose_pipeline.core.threads import batched, map_ahead
from pose_pipeline.detectors.networks.heatmaps import interleave
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.person.anatomy import SKELETON
from pose_pipeline.detectors.person.download import cached_bundle
from pose_pipeline.detectors.person.finder import Finder
from pose_pipeline.detectors.person.following import Frame, Person, follow_people
from pose_pipeline.detectors.person.landmarks import Landmarker
from pose_pipeline.detectors.person.poses import candidates_of
from pose_pipeline.detectors.person.search import Search
from pose_pipeline.detectors.person.sighting import Sighting
from pose_pipeline.detectors.person.weights import read_networks

FURTHER_VIEWS = ((1, True), (1.1 * np.exp(0.2j), False), (0.9 * np.exp(-0.2j), True))
"""How each further close-up is scaled and turned, and whether it shows the other way round from the first.

A video takes only the first of these, because its neighbouring frames do the work of the others.
"""
WAITING_FRAMES = 8
"""Frames wait in queues of this length, which keeps the other threads busy during a long step of the search."""


class PersonDetector:
    skeleton = SKELETON

    def __init__(self, finder: Finder, landmarker: Landmarker, options: DetectorOptions) -> None:
        self._finder, self._landmarker, self._options = finder, landmarker, options

    def detect(self, image: Image) -> Candidates:
        (frame,) = self._frames([image], NO_FLOW)
        return self._candidates(FURTHER_VIEWS, frame)

    def subjects(self, image: Image) -> Candidates:
        """Return one pose for each person, best first."""
        found = self.detect(image)
        return found[found.network == 0]

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        finish = partial(self._candidates, FURTHER_VIEWS[:1])
        images = _read_ahead(images) if self._options.threads > 1 else images
        return map_ahead(finish, self._frames(images, flow), self._options.threads, WAITING_FRAMES)

    def _frames(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Frame]:
        search = Search(self._finder, self._landmarker, self._options.enlarge or 1.0)
        return follow_people(self._landmarker, search, images, flow)

    def _candidates(self, views: Sequence[tuple[complex, bool]], frame: Frame) -> Candidates:
        def sightings(person: Person) -> list[Sighting]:
            look = partial(self._landmarker.look, frame.picture, layers=person.seen.layers)
            return [person.seen, *(look(person.circle.times(by), person.seen.mirrored ^ flip) for by, flip in views)]

        people = [candidates_of(sightings(person)) for person in frame.present]
        return interleave(people, self._options.candidates, len(SKELETON))


def _read_ahead(images: Iterable[Image]) -> Iterator[Image]:
    """Decode on another thread, since following goes frame by frame and so sets the pace."""
    batches = batched(images, WAITING_FRAMES)
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, batches, None)
        while ready := upcoming.result():
            upcoming = reader.submit(next, batches, None)
            yield from ready


def load(options: DetectorOptions) -> PersonDetector:
    options.allow_only("candidates", "enlarge", "weights", model="`person`")
    finder, landmarker = read_networks(options.weights or cached_bundle())
    return PersonDetector(Finder(finder), Landmarker(landmarker), options)
