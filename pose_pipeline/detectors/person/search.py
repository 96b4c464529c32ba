"""Searching a clip for people who are not yet followed, within a budget of passes through the networks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle

from pose_pipeline.core.flow import FlowFields
from pose_pipeline.detectors.crops.views import Picture
from pose_pipeline.detectors.person.anatomy import JOINTS, Circle
from pose_pipeline.detectors.person.comparison import certainty, same_person
from pose_pipeline.detectors.person.finder import Finder
from pose_pipeline.detectors.person.landmarks import Landmarker, Sighting
from pose_pipeline.detectors.person.probes import Motion, Probe, probes_by_scale

PASSES_PER_FRAME, PASSES_IF_NOBODY = 0.75, 4.0
"""The budget. A frame with nobody in it needs no passes for poses, so the search gets them."""
SETTLING_LOOKS = 5
LEAST_PRESENCE = 0.01
"""A close-up in which the network believes less than this is not pursued."""
SURE, SURE_IF_MOVING = 0.42, 0.25
"""The certainty at which a new person is accepted. Most things that are mistaken for people stand still."""


class Search:
    """The first frame is searched all over. Each later one is searched in part, going on from the frame before."""

    def __init__(self, finder: Finder, landmarker: Landmarker, enlarge: float) -> None:
        self._finder, self._landmarker, self._enlarge = finder, landmarker, enlarge
        self._turns: Iterator[Probe] | None = None
        self._budget = 0.0
        self._motion_first = True

    def newcomers(self, picture: Picture, flow: FlowFields, known: Sequence[Sighting]) -> Iterator[Sighting]:
        """Yield people who are not among the `known`, or who are seen better than they are there."""
        known, motion = list(known), Motion(flow)
        for probe in self._probes(picture, motion, known):
            self._budget -= probe.by_finder
            for circle in self._finder.proposals(picture, probe.area) if probe.by_finder else [probe.area]:
                if found := self._settled(picture, circle, motion, known):
                    known.append(found)
                    yield found

    def _probes(self, picture: Picture, motion: Motion, known: Sequence[Sighting]) -> Iterable[Probe]:
        if self._turns is None:
            groups = probes_by_scale(picture.shape, self._enlarge)
            # The groups take turns, so large bodies, which need few probes, are sought most often.
            self._turns = map(next, cycle([cycle(group) for group in groups]))
            yield from chain(*groups)
            self._budget = 0
            return
        self._budget += PASSES_PER_FRAME if known else PASSES_IF_NOBODY
        moving = iter(motion.probes([seen.circle for seen in known]))
        while self._budget > 0:
            self._motion_first = not self._motion_first
            yield (self._motion_first and next(moving, None)) or next(self._turns)

    def _settled(self, picture: Picture, circle: Circle, motion: Motion, known: Sequence[Sighting]) -> Sighting | None:
        """Move a close-up on to the body in it, and return the sighting if that is surely a new person.

        Every second close-up is mirrored, so that each also checks the one before.
        """
        if any(seen.quality > SURE and _alike(circle, seen.circle) for seen in known):
            return None
        last, best, surest = None, None, 0.0
        for turn in range(SETTLING_LOOKS):
            self._budget -= 1
            seen = self._landmarker.look(picture, circle, mirrored=turn % 2 == 1)
            if seen.presence < LEAST_PRESENCE * (10 if turn else 1):
                break
            if any(other.quality > min(seen.quality, SURE) and same_person(seen, other) for other in known):
                return None
            if last and (sure := certainty(seen, last)) > surest:
                best, surest = seen, sure
            last, circle = seen, seen.circle
        return best if best and surest >= (SURE_IF_MOVING if motion.carries(best.points[JOINTS]) else SURE) else None


def _alike(one: Circle, other: Circle) -> bool:
    return abs(one.centre - other.centre) + abs(one.up - other.up) / 2 < 0.3 * abs(other.up)
