"""Following people forwards through a clip, and backwards from where the search finds them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.detectors.crops.views import Picture, as_complex, as_pairs
from pose_pipeline.detectors.person.anatomy import JOINTS, Circle
from pose_pipeline.detectors.person.landmarks import Landmarker
from pose_pipeline.detectors.person.search import Search
from pose_pipeline.detectors.person.sighting import SURE, Sighting, same_person

WINDOW_FRAMES, WINDOW_BYTES = 64, 256 * 2**20
"""A new person is followed back through at most this many frames, or as many as fit in this much memory."""
LEAST_QUALITY = 0.002
"""A person is not seen in a close-up of lower quality. It is so low because a faint pose mostly beats none."""
MOST_MISSES = 8
"""A person who is not seen for more frames than this is left for the search to find again."""
MOST_DOUBTS = 45
"""So is one who is not seen surely for this many frames, because a close-up can come to rest on furniture."""
MOST_TRUST = 0.6
"""A close-up moves towards the network's choice by the sighting's quality, up to this share, so errors do not grow."""


@dataclass(frozen=True, eq=False)
class Person:
    """A person in one frame."""

    seen: Sighting
    """The latest sighting. While `misses` is above 0, it is another frame's, carried here along the flow."""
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
    def present(self) -> list[Person]:
        return [person for person in self.people if not person.misses]

    def admit(self, person: Person) -> bool:
        """Add a person in place of any worse sighting of them, unless the frame has a better one."""
        same = [other for other in self.present if same_person(person.seen, other.seen)]
        if any(other.seen.quality >= person.seen.quality for other in same):
            return False
        self.people = [*(other for other in self.people if other not in same), person]
        return True


def follow_people(landmarker: Landmarker, search: Search, images: Iterable[Image], flow: FlowSource) -> Iterator[Frame]:
    """Yield every frame with its people, once it is too old for anyone to be followed back into it."""
    window: deque[Frame] = deque()
    for number, image in enumerate(images):
        frame = Frame(Picture(image, grey=False), flow.window(max(number - 1, 0), number))
        # The clearest people go first. They are mostly in front, and are painted out of the others' close-ups.
        waiting = sorted(window[-1].people if window else [], key=lambda each: (-each.misses, each.seen.quality))
        waiting = [_carried(person, frame.arrival, 1) for person in waiting]
        while waiting:
            _step(landmarker, waiting.pop(), frame, behind=waiting)
        window.append(frame)
        for seen in search.newcomers(frame.picture, frame.arrival, [person.seen for person in frame.present]):
            if frame.admit(newcomer := Person(seen, seen.circle)):
                _follow_back(landmarker, newcomer, window)
        if len(window) > min(WINDOW_FRAMES, max(WINDOW_BYTES // image.nbytes, 1)):
            yield window.popleft()
    yield from window


def _follow_back(landmarker: Landmarker, person: Person, window: Sequence[Frame]) -> None:
    for later, earlier in pairwise(reversed(window)):
        if not (before := _step(landmarker, _carried(person, later.arrival, -1), earlier, behind=[])):
            return
        person = before


def _carried(person: Person, flow: FlowFields, direction: int) -> Person:
    """Move a person along the flow at their joints, forwards (1) or backwards (-1)."""
    joints = as_pairs(person.seen.points[JOINTS])
    step = direction * complex(as_complex(np.median(np.nan_to_num(flow.sample(flow.first_frame, joints)), axis=0)))
    moved = replace(person.seen, points=person.seen.points + step)
    return replace(person, seen=moved, circle=Circle(person.circle.centre + step, person.circle.up))


def _step(landmarker: Landmarker, person: Person, frame: Frame, behind: Sequence[Person]) -> Person | None:
    """Look for a person where the flow has carried them, and add them to `frame` unless they are given up."""
    layers = [other.seen.outline for other in behind]
    if layers:
        layers.append(replace(person.seen.outline, erased=False))
    layers += [other.seen.outline for other in frame.present]
    looks = [landmarker.look(frame.picture, person.circle, layers=layers)]
    if looks[0].quality < SURE:
        looks.append(landmarker.look(frame.picture, person.circle, mirrored=True))
    # If the better close-up has turned to someone else, the other stands in, unless it shows hardly anything.
    for seen, least in zip(sorted(looks, key=lambda each: -each.quality), (LEAST_QUALITY, SURE / 2), strict=False):
        trust = min(seen.quality, MOST_TRUST)
        placed = Circle(*(old + trust * (new - old) for old, new in zip(person.circle, seen.circle, strict=True)))
        found = Person(seen, placed, doubts=0 if seen.quality >= SURE else person.doubts + 1)
        if seen.quality >= least and found.doubts <= MOST_DOUBTS and frame.admit(found):
            return found
    if person.misses >= MOST_MISSES or person.doubts >= MOST_DOUBTS:
        return None
    frame.people.append(missed := replace(person, misses=person.misses + 1, doubts=person.doubts + 1))
    return missed
