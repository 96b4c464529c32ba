"""Searching a clip for people who are not yet followed, within a budget of passes through the networks."""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle

from pose_pipeline.core.flow import FlowFields
from pose_pipeline.detectors.crops.views import Picture
from pose_pipeline.detectors.person.anatomy import JOINTS, Circle
from pose_pipeline.detectors.person.finder import Finder
from pose_pipeline.detectors.person.landmarks import Landmarker
from pose_pipeline.detectors.person.outline import Outline
from pose_pipeline.detectors.person.probes import Motion, Probe, probes_by_scale
from pose_pipeline.detectors.person.sighting import SURE, Sighting, certainty, same_person

PASSES_PER_PERSON, PASSES_IF_NOBODY = 0.5, 3.0
"""The budget for each frame. It grows with a crowd, and an empty frame spends here what poses would have cost."""
LEAST_PRESENCES = (0.01, 0.1, 0.1, 0.1, 0.1)
"""A start gets up to this many close-ups, while the network's belief in each is at least this. The first is rough."""
SURE_IF_MOVING = 0.25
"""This certainty is enough for a new person who moves, since most things that are mistaken for people stand still."""
CLEARLY_BETTER = 1.15
"""A known person is found anew only with this many times their quality, since following them back again is costly."""
SAME_CIRCLE = 0.3
"""A start is not tried if it is within this share of the radius of the circle of a person who is seen surely."""


class Search:
    """The first frame is searched all over. Each later one is searched in part, going on from the frame before."""

    def __init__(self, finder: Finder, landmarker: Landmarker, enlarge: float) -> None:
        self._finder, self._landmarker, self._enlarge = finder, landmarker, enlarge
        self._grids: Iterator[Probe] | None = None
        self._budget = 0.0
        self._turn = 0

    def newcomers(self, picture: Picture, flow: FlowFields, known: Sequence[Sighting]) -> Iterator[Sighting]:
        """Yield people who are not among the `known`, or who are seen clearly better than they are there."""
        known, motion = list(known), Motion(flow)
        for probe in self._probes(picture, motion, known):
            self._budget -= probe.by_finder
            for circle in self._finder.proposals(picture, probe.area) if probe.by_finder else [probe.area]:
                # The finder's proposals see everyone, so that they can also correct a known person's wrong pose.
                erased = [] if probe.by_finder else [seen.outline for seen in known]
                sure, seen = self._settled(picture, circle, known, erased)
                if seen and (sure >= SURE or (sure >= SURE_IF_MOVING and motion.carries(seen.points[JOINTS]))):
                    known = [*(other for other in known if not same_person(seen, other)), seen]
                    yield seen

    def _probes(self, picture: Picture, motion: Motion, known: Sequence[Sighting]) -> Iterator[Probe]:
        if self._grids is None:
            groups = probes_by_scale(picture.shape, self._enlarge)
            # The groups take turns, so large bodies, which need few probes, are sought most often.
            self._grids = map(next, cycle([cycle(group) for group in groups]))
            yield from chain(*groups)
            self._budget = 0
            return
        self._budget += PASSES_PER_PERSON * len(known) if known else PASSES_IF_NOBODY
        moving = motion.probes([seen.points for seen in known]) if self._budget > 0 else []
        while self._budget > 0:
            self._turn += 1
            yield moving.pop(self._turn // 2 % len(moving)) if moving and self._turn % 2 else next(self._grids)

    def _settled(
        self, picture: Picture, circle: Circle, known: Sequence[Sighting], erased: Sequence[Outline]
    ) -> tuple[float, Sighting | None]:
        """Move a close-up on to the body in it. Return its certainty and its sighting, unless it is nobody new.

        Every second close-up is mirrored, so that each also checks the one before.
        """
        if any(seen.quality > SURE and _alike(circle, seen.circle) for seen in known):
            return 0.0, None
        last, best, surest = None, None, 0.0
        for turn, least_presence in enumerate(LEAST_PRESENCES):
            self._budget -= 1
            seen = self._landmarker.look(picture, circle, turn % 2 == 1, erased)
            if seen.presence < least_presence:
                break
            if any(CLEARLY_BETTER * other.quality >= seen.quality and same_person(seen, other) for other in known):
                break
            if last and (sure := certainty(seen, last)) > surest:
                best, surest = seen, sure
            last, circle = seen, seen.circle
        return surest, best


def _alike(one: Circle, other: Circle) -> bool:
    return abs(one.centre - other.centre) + abs(one.up - other.up) / 2 < SAME_CIRCLE * abs(other.up)
