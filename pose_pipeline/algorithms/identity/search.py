"""Joining tracklets into subjects: a beam search over whose each is, by motion, appearance and the file's names.

Scores are log odds. A hypothesis has a few slots, each with a subject's latest tracklet, whereabouts and look.
"""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.identity.appearance import Looks
from pose_pipeline.algorithms.identity.cleanup import LEFT_OUT, with_adopted, without_phantoms
from pose_pipeline.algorithms.identity.history import History
from pose_pipeline.algorithms.identity.kalman import TELEPORT
from pose_pipeline.algorithms.identity.motion import Whereabouts
from pose_pipeline.algorithms.identity.tracklets import Tracklets
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowSource

BEAM_PER_SLOT, WIDEST_BEAM = 24, 200
BEAM_DEPTH = 40.0
"""Hypotheses this far behind the best are forgotten."""
WORTH = 2.0
"""Of each sure frame that is explained."""
TOLL, SHADOWED_TOLL = 0.6, 1.2
"""Shares of an ordinary link's odds that every link pays, so that a flicker of fragments does not outweigh a steady
run. Second readings are common close to a better sighting, so there a good fit says less."""
RESIDENT, ENTERING, STRANGER = 1.0, 7.0, TELEPORT + 4
"""The cost of a new subject: one of the usual number, one that comes in at the border, and any other."""
CREDIT = 0.7
"""The share of that cost that is at first forgiven in ranking hypotheses."""
UNSEEN_RETURN = 4.0
"""Against one that left at the border turning up in the middle."""
BROKEN_LINK = 30.0
"""Against parting two tracklets of which one surely continues the other."""
SAME_NAME, OTHER_NAME = 3.0, -2.0
"""For a link, if the pose file gives its two sides the same name or different ones."""


@dataclass(frozen=True)
class Scene:
    bounds: Floats
    """(2, 2) the low and high corners of the picture."""
    residents: int
    """How many subjects are usually there. They are looked for however long they are unseen."""
    most: int
    """How many can be there at once."""
    closed: bool
    """Whether those are all that there will ever be."""
    least_frames: int
    """How long a newcomer must be seen to count as a subject."""
    flow: FlowSource


@dataclass(frozen=True)
class Identities:
    subject: Ints
    """(N,) of each tracklet, numbered in order of appearance; or `LEFT_OUT`."""
    margin: Floats
    """(N,) by how much that was likelier, when the tracklet began, than its continuing another subject."""
    rival: Ints
    """(N,) the likeliest such other subject, or -1."""
    has_traffic: bool = False
    """Whether some subject came in, or went out for good, at the border."""


def identify(tracklets: Tracklets, scene: Scene, looks: Looks | None = None) -> Identities:
    if not len(tracklets):
        return Identities(np.zeros(0, int), np.zeros(0), np.zeros(0, int))
    search, history = _Search(tracklets, scene, looks), History()
    for tracklet in range(len(tracklets)):
        history.append(search.extend(tracklet))
    _, kept, previous, odds, score = history.traced(int(search.score.argmax())).T
    subject, island = np.where(kept > 0, np.arange(len(tracklets)), LEFT_OUT), np.arange(len(tracklets))
    for tracklet in np.flatnonzero(previous >= 0).tolist():
        subject[tracklet] = subject[int(previous[tracklet])]
        island[tracklet] = island[int(previous[tracklet])] if odds[tracklet] > 0 else tracklet
    subject = without_phantoms(tracklets, subject, island, search.at_border, scene.least_frames)
    real = subject >= 0
    subject[real] = np.unique(subject[real], return_inverse=True)[1]
    margin, rival = history.margins(subject, score)
    traffic = _has_traffic(tracklets, subject, search.at_border, scene)
    return Identities(with_adopted(tracklets, subject, scene.least_frames), margin, rival, traffic)


class _Search:
    def __init__(self, tracklets: Tracklets, scene: Scene, looks: Looks | None) -> None:
        self.tracklets, self.scene, self.looks = tracklets, scene, looks
        area = max(float(np.prod(scene.bounds[1] - scene.bounds[0])), (3 * float(np.median(tracklets.size_px))) ** 2)
        self.whereabouts = Whereabouts(tracklets, area, scene.flow)
        self.first_frame, self.last_frame = tracklets.frames[:, 0], np.append(tracklets.frames[:, -1], -1)
        self.toll = (SHADOWED_TOLL - (SHADOWED_TOLL - TOLL) * tracklets.apart) * self.whereabouts.usual
        if self.whereabouts.pace > 1:  # No frame follows another, so no link is an ordinary one.
            self.toll[:] = 0
        # Close to a better sighting, only a good one is likelier a subject than a second reading.
        own = tracklets.apart + (1 - tracklets.apart) * np.clip(2 * tracklets.quality - 1.5, 0, 0.5)
        self.worth = WORTH * np.minimum(tracklets.evidence, tracklets.evidence * own)
        room = np.minimum(tracklets.ends - scene.bounds[0], scene.bounds[1] - tracklets.ends)
        self.at_border = np.fmin.reduce(room, axis=(2, 3)) < 0.15 * tracklets.size_px[:, None]
        rows, names = np.arange(len(tracklets)), tracklets.identity[:, 0]
        self.continued = np.isin(rows, tracklets.follows)
        self.new_name = np.isin(rows, np.unique(names, return_index=True)[1]) & (names >= 0)
        slots = min(scene.most, len(tracklets))
        self.beam = min(BEAM_PER_SLOT * slots, WIDEST_BEAM)
        self.score, self.credit, self.latest = np.zeros(1), np.zeros(1), np.full((1, slots), -1)
        # Hypotheses mostly agree about a slot's past, so each holds only the number of a row of `states`.
        self.states, self.state_of = np.zeros((1, self.whereabouts.state_size)), np.zeros((1, slots), int)
        self.look = np.zeros((1, slots, looks.dimensions + 1 if looks else 0))

    def extend(self, tracklet: int) -> Floats:
        """Give the tracklet to each free slot, a newcomer or nobody, and keep the best hypotheses.

        Returns their rows for the `History`.
        """
        latest, slots = self.latest, self.latest.shape[1]
        free = self.last_frame[latest] < self.first_frame[tracklet]
        able = free & (latest >= 0)
        if self.scene.most > self.scene.residents:
            unseen = self.first_frame[tracklet] - self.last_frame[latest]
            fresher = (unseen[:, None] < unseen[..., None]).sum(axis=2)
            able &= (fresher < self.scene.residents) | (unseen <= 2 * self.scene.least_frames)
        vacant, births = self._births(tracklet, free, able)
        links, followed = self._follow(able, tracklet)
        links = self._weighed(links, able, tracklet)
        gains = np.column_stack([links, births]) + self.worth[tracklet] - self.toll[tracklet]
        parent, choice, slot = self._prune(gains, births, vacant, tracklet)
        kept = choice <= slots
        state_of, self.look = self.state_of[parent], self.look[parent]
        state_of[kept, slot[kept]] = followed[parent[kept], choice[kept]]
        used, self.state_of = _renumbered(state_of, len(self.states))
        self.states = self.states[used]
        if self.looks:
            self.look[choice == slots, slot[choice == slots]] = 0
            self.look[kept, slot[kept]] = self.looks.updated(self.look[kept, slot[kept]], tracklet)
        previous = np.where(choice < slots, latest[parent, slot], -1)
        return np.array([parent, kept, previous, links[parent, slot], self.score], np.float32).T

    def _follow(self, able: Bools, tracklet: int) -> tuple[Floats, Ints]:
        """The odds of position for each slot; and the row of `states` if each, or a newcomer, took the tracklet."""
        used, place = _renumbered(self.state_of[able], len(self.states))
        waiting = np.vstack([self.states[used], np.zeros(self.states.shape[1])])
        odds, after = self.whereabouts.follow(waiting, tracklet)
        self.state_of[able] = len(self.states) + place
        self.states = np.vstack([self.states, waiting, after])
        links, followed = np.full(able.shape, -np.inf), np.full((len(able), able.shape[1] + 1), len(self.states) - 1)
        links[able], followed[:, :-1][able] = odds[place], self.state_of[able] + len(waiting)
        return links, followed

    def _prune(self, gains: Floats, births: Floats, vacant: Ints, tracklet: int) -> tuple[Ints, Ints, Ints]:
        """Keep the best of each hypothesis's choices: a slot, a newcomer in its `vacant` one, or nobody, in that order.

        It brings `score`, `credit` and `latest` up to date, and returns each survivor's parent, choice and slot.
        """
        slots = self.latest.shape[1]
        totals = np.column_stack([gains, np.zeros(len(gains))]) + self.score[:, None]
        # A newcomer pays at once and earns later, so for a while it is ranked as if it had paid less.
        waited = self.first_frame[tracklet] - self.first_frame[max(tracklet - 1, 0)]
        credit = np.zeros_like(totals) + self.credit[:, None] * np.exp(-waited / self.scene.least_frames)
        credit[:, slots] += CREDIT * np.clip(-births, 0, STRANGER)
        order = np.argsort(-totals - credit, axis=None, kind="stable")[: 3 * self.beam]
        order = order[totals.flat[order] > totals.max() - BEAM_DEPTH]
        parent, choice = np.divmod(order, slots + 2)
        slot, kept, latest = np.where(choice < slots, choice, vacant[parent]), choice <= slots, self.latest[parent]
        latest[kept, slot[kept]] = tracklet
        # Hypotheses that agree on every slot's latest tracklet have much the same future, so only the best is kept.
        _, distinct = np.unique(latest.view(f"V{latest.itemsize * slots}"), return_index=True)
        distinct = np.sort(distinct)[: self.beam]
        self.score, self.credit = totals.flat[order[distinct]] - totals.max(), credit.flat[order[distinct]]
        self.latest = latest[distinct]
        return parent[distinct], choice[distinct], slot[distinct]

    def _weighed(self, links: Floats, able: Bools, tracklet: int) -> Floats:
        """The odds of position, with those of posture, name and look added."""
        each, latest, follows = self.tracklets, self.latest, self.tracklets.follows[tracklet]
        earlier, place = np.unique(latest[able], return_inverse=True)
        if (earlier != follows).any():
            was, now = each.identity[earlier, 1], each.identity[tracklet, 0]
            more = self.whereabouts.posture(earlier, tracklet)
            more += np.where(was == now, SAME_NAME, OTHER_NAME) * ((was >= 0) & (now >= 0))
            gap = self.first_frame[tracklet] - self.last_frame[earlier]
            more -= BROKEN_LINK * (self.continued[earlier] & (gap == 1))
            gone = gap > self.scene.least_frames / 2
            more -= UNSEEN_RETURN * (gone & self.at_border[earlier, 1] & ~self.at_border[tracklet, 0])
            links[able] += more[place]
        if follows >= 0:
            links -= BROKEN_LINK * (latest == follows).any(axis=1, keepdims=True)
            links[latest == follows] = self.whereabouts.usual[tracklet]
        if self.looks:
            links[able] += self.looks.likeness(self.look[able], tracklet)
        return links

    def _births(self, tracklet: int, free: Bools, able: Bools) -> tuple[Ints, Floats]:
        """For each hypothesis, the slot that a newcomer would take, and the odds.

        It takes an empty one, or that of a subject who is then gone for good, which is likelier at the border.
        """
        latest, rows, opening = self.latest, np.arange(len(free)), self.first_frame[tracklet] == self.first_frame[0]
        gone = ~able | self.at_border[latest, 1]
        cost = np.where(gone & (self.at_border[tracklet, 0] | opening), ENTERING, np.where(able, np.inf, STRANGER))
        if self.new_name[tracklet]:
            cost[able] = RESIDENT
        cost[(latest < 0) & ((latest >= 0).sum(axis=1, keepdims=True) < self.scene.residents)] = RESIDENT
        cost[(latest >= 0) if self.scene.closed else ~free] = np.inf
        vacant = np.lexsort((self.last_frame[latest], cost))[:, 0]
        broken = (latest == self.tracklets.follows[tracklet]).any(axis=1) & (self.tracklets.follows[tracklet] >= 0)
        return vacant, self.toll[tracklet] * opening - cost[rows, vacant] - BROKEN_LINK * broken


def _renumbered(rows: Ints, count: int) -> tuple[Bools, Ints]:
    """Which of `count` rows are among `rows`, and `rows` as numbered among those alone."""
    used = np.zeros(count, bool)
    used[rows] = True
    return used, (used.cumsum() - 1)[rows]


def _has_traffic(tracklets: Tracklets, subject: Ints, at_border: Bools, scene: Scene) -> bool:
    """One that hides at the border and comes out at the same place has not left."""
    rows = np.argsort(subject, kind="stable")[(subject < 0).sum() :]
    first, last, same = tracklets.frames[rows, 0], tracklets.frames[rows, -1], np.diff(subject[rows]) == 0
    away = lengths(tracklets.middles[rows[1:], 0] - tracklets.middles[rows[:-1], -1])
    moved = away > 1.5 * tracklets.size_px[rows[1:]]
    parts = ~same | (moved & (first[1:] - last[:-1] > scene.least_frames))
    enters = np.append(True, parts) & at_border[rows, 0] & (first > tracklets.frames.min() + scene.least_frames)
    leaves = np.append(parts, True) & at_border[rows, 1] & (last < tracklets.frames.max() - scene.least_frames)
    return bool((enters | leaves).any())
