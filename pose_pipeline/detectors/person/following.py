"""Following people forwards through a clip, and backwards from where the search finds them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.detectors.crops.views import Picture, as_complex, as_pairs
from pose_pipeline.detectors.person.anatomy import JOINTS, Circle
from pose_pipeline.detectors.person.comparison import same_person
from pose_pipeline.detectors.person.landmarks import Landmarker, Sighting
from pose_pipeline.detectors.person.search import SURE, Search

WINDOW_FRAMES, WINDOW_BYTES = 64, 400 * 2**20
"""A new person is followed back through at most this many frames, or as many as fit in this much memory."""
LEAST_QUALITY = 0.002
"""A person is not seen in a close-up of lower quality than this."""
MOST_MISSES = 8
"""A person who is not seen for more frames than this is left for the search to find again."""
MOST_DOUBTS = 45
"""So is one who is not seen surely for this many frames, because a close-up can come to rest on furniture."""
DAMPING = 0.6


@dataclass(frozen=True, eq=False)
class Person:
    """A person in one frame."""

    seen: Sighting
    """The latest sighting. While `misses` is above 0, it is from another frame."""
    circle: Circle
    misses: int = 0
    """The number of frames since the person was seen."""
    doubts: int = 0
    """The number of frames since the person was seen surely."""


@dataclass
class Frame:
    picture: Picture
    arrival: FlowFields
    """The flow from the frame before into this one."""
    people: list[Person] = field(default_factory=list)

    @property
    def sightings(self) -> list[Sighting]:
        return [person.seen for person in self.people if not person.misses]

    def admit(self, person: Person) -> bool:
        """Add a person in place of any worse sighting of them, unless the frame has a better one."""
        same = [other for other in self.people if not other.misses and same_person(person.seen, other.seen)]
        if any(other.seen.quality >= person.seen.quality for other in same):
            return False
        self.people = [*(other for other in self.people if other not in same), person]
        return True


def follow_people(landmarker: Landmarker, search: Search, images: Iterable[Image], flow: FlowSource) -> Iterator[Frame]:
    """Yield every frame with its people, once it is too old for anyone to be followed back into it."""
    window: deque[Frame] = deque()
    for number, image in enumerate(images):
        frame = Frame(Picture(image, grey=False), flow.window(max(number - 1, 0), number))
        for person in window[-1].people if window else []:
            _step(landmarker, person, frame, _carried(person, frame.arrival, 1))
        window.append(frame)
        for seen in search.newcomers(frame.picture, frame.arrival, frame.sightings):
            if frame.admit(person := Person(seen, seen.circle)):
                _follow_back(landmarker, person, window)
        if len(window) > min(WINDOW_FRAMES, max(WINDOW_BYTES // image.nbytes, 1)):
            yield window.popleft()
    yield from window


def _follow_back(landmarker: Landmarker, person: Person | None, window: Sequence[Frame]) -> None:
    for index in reversed(range(1, len(window))):
        if person is None:
            return
        person = _step(landmarker, person, window[index - 1], _carried(person, window[index].arrival, -1))


def _carried(person: Person, flow: FlowFields, direction: int) -> Circle:
    """Move a person's circle along the flow at their joints, forwards (1) or backwards (-1)."""
    joints = person.seen.points[JOINTS] + (person.circle.centre - person.seen.circle.centre) * bool(person.misses)
    motion = np.median(np.nan_to_num(flow.sample(flow.first_frame, as_pairs(joints))), axis=0)
    return Circle(person.circle.centre + direction * complex(as_complex(motion)), person.circle.up)


def _step(landmarker: Landmarker, person: Person, frame: Frame, circle: Circle) -> Person | None:
    """Look for a neighbouring frame's person in `circle`, and add them to `frame` unless they are given up."""
    seen = landmarker.look(frame.picture, circle)
    if seen.quality < SURE:
        seen = max(seen, landmarker.look(frame.picture, circle, mirrored=True), key=lambda each: each.quality)
    doubts = 0 if seen.quality >= SURE else person.doubts + 1
    if doubts > MOST_DOUBTS:
        return None
    if seen.quality >= LEAST_QUALITY:
        trust = DAMPING * min(seen.quality / 0.6, 1)
        placed = Circle(*(old + trust * (new - old) for old, new in zip(circle, seen.circle, strict=True)))
        person = Person(seen, placed, 0, doubts)
        return person if frame.admit(person) else None
    if person.misses >= MOST_MISSES:
        return None
    frame.people.append(person := replace(person, circle=circle, misses=person.misses + 1, doubts=doubts))
    return person
