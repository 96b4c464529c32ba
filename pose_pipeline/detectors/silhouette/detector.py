"""The silhouette detector, which learns one recording from its samples and then finds the animals in every frame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.threads import batched, map_ahead
from pose_pipeline.detectors.silhouette.background import learn_background
from pose_pipeline.detectors.silhouette.bodies import find_bodies
from pose_pipeline.detectors.silhouette.camera import unsteady
from pose_pipeline.detectors.silhouette.candidates import SKELETON, both_directions
from pose_pipeline.detectors.silhouette.following import Follower
from pose_pipeline.detectors.silhouette.samples import Samples, as_grey
from pose_pipeline.detectors.silhouette.sightings import Section, Sighting, sight
from pose_pipeline.detectors.silhouette.survey import find_kinds

SECTION_BYTES = 128 * 2**20
"""Frames are decided together until their outlines take this much memory, which is an hour of one animal."""
MOST_UNSTEADY = 0.05
"""The share of a recording's time in which the picture may be disturbed, as by a hand."""
SHORTEST_PX = 5
INSTEAD = "Train a detector on labelled frames (`pick-frames`, then `train`), or use `model: person` for people"
_FRAMES_PER_BATCH = 16

Grey = Callable[[], Image]
"""Gives a frame in grey. It is called on any thread."""
Arena = Callable[[Floats], Bools]
"""Says which of (N, 2) points are in the arena."""


class SilhouetteDetector:
    """Finds animals in the recording that the `samples` are from. Errors name it as `source`."""

    skeleton = SKELETON

    def __init__(self, samples: Samples, source: str, arena: Arena | None = None, threads: int = 1) -> None:
        self._source, self._arena, self._threads = source, arena, threads
        background, images = learn_background(samples.images)
        kinds = find_kinds(_inside(arena, images, background, samples.factor), samples.factor, background)
        moved = unsteady(images, samples.factor, [kind.outliner for kind in kinds])
        if len(moved) > 1 and np.average(moved, weights=np.gradient(samples.frames)) > MOST_UNSTEADY:
            raise self._refusal(_how_it_moves(moved, samples.frames))
        if not kinds:
            raise self._refusal("nothing in it both moves and is darker or lighter than the background")
        if not kinds[0].is_whole:
            raise self._refusal("only parts of something show, because it hardly moves or has the background's shade")
        if kinds[0].length * kinds[0].outliner.factor < SHORTEST_PX:
            raise self._refusal(f"what moves in it is under {SHORTEST_PX} pixels long")
        self._kinds = [kind for kind in kinds if kind.is_whole]
        self.count = 0
        """How many animals `detect_frames` has found. Their identities count from 0."""

    def detect(self, image: Image) -> Candidates:
        """The poses in one RGB frame. Without the frames around it, animals that touch are not kept apart."""
        sections = [Section() for _ in self._kinds]
        _add(sections, self._sight(partial(as_grey, image)))
        return _decide(sections, self._followers())

    def detect_frames(self, frames: Iterable[Grey]) -> Iterator[Candidates]:
        """Yield the poses of successive frames, which are numbered from 0, a long run of frames at a time."""
        for found in self._by_section(frames):
            self.count = max(self.count, int(found.identity.max(initial=-1)) + 1)
            yield found
        if not self.count:
            raise self._refusal("nothing in it moves as an animal does")

    def _by_section(self, frames: Iterable[Grey]) -> Iterator[Candidates]:
        """Each section starts with the last frame of the one before, whose animals it takes over."""
        sections, start = [Section() for _ in self._kinds], 0
        followers = self._followers()

        def decided() -> Candidates:
            found = _decide(sections, followers)
            return replace(found, frame=found.frame + start)[found.frame >= (start > 0)]

        batches = batched(frames, _FRAMES_PER_BATCH)
        for batch in map_ahead(lambda greys: [*map(self._sight, greys)], batches, self._threads):
            for sightings in batch:
                _add(sections, sightings)
            if sum(section.bytes_held for section in sections) > SECTION_BYTES:
                yield decided()
                sections, start = [Section() for _ in self._kinds], start + sections[0].frame_count - 1
                _add(sections, batch[-1])
        yield decided()

    def _sight(self, grey: Grey) -> list[list[Sighting]]:
        image = grey()
        found = [sight(kind, image) for kind in self._kinds]
        if self._arena is None:
            return found
        return [
            [each for each in own if self._arena(kind.outliner.in_frame(each.measures[None, 2:4]))[0]]
            for kind, own in zip(self._kinds, found, strict=True)
        ]

    def _followers(self) -> list[Follower]:
        numbers = count()
        return [Follower(kind, numbers) for kind in self._kinds]

    def _refusal(self, cause: str) -> UserError:
        return UserError(f"{self._source}: `silhouette` cannot be used, since {cause}. {INSTEAD}")


def _decide(sections: list[Section], followers: list[Follower]) -> Candidates:
    pairs = zip(sections, followers, strict=True)
    return Candidates.concatenate([both_directions(find_bodies(section, each), each.kind) for section, each in pairs])


def _add(sections: list[Section], sightings: list[list[Sighting]]) -> None:
    for section, own in zip(sections, sightings, strict=True):
        section.add(own)


def _inside(arena: Arena | None, images: list[Image], background: Image, factor: int) -> list[Image]:
    """The samples, with nothing moving outside the arena."""
    if arena is None:
        return images
    places = (np.indices(images[0].shape)[::-1].reshape(2, -1).T + 0.5) * factor - 0.5
    inside = arena(places).reshape(background.shape)
    return [np.where(inside, image, background) for image in images]


def _how_it_moves(moved: Bools, frames: list[int]) -> str:
    changes = np.flatnonzero(moved[1:] != moved[:-1])
    if len(changes) != 1:
        return "the camera or the background moves"
    return (
        f"the camera moves between frames {frames[changes[0]]:,} and {frames[changes[0] + 1]:,}. "
        "To keep to one side of that, give start_s or end_s in metadata.csv"
    )
