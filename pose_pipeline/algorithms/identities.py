"""Joining tracklets into subjects: a beam search over whose each is, by motion, appearance and the file's names.

Scores are log-likelihood ratios. A hypothesis holds, for each of a few slots, a subject's latest tracklet and its look.
"""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.appearance import Looks
from pose_pipeline.algorithms.geometry import known_quantile, lengths, pose_distances
from pose_pipeline.algorithms.tracklets import Tracklets
from pose_pipeline.core.arrays import Bools, Floats, Ints

BEAM = 24
BEAM_DEPTH = 40.0
"""Hypotheses this far behind the best are forgotten."""
SPARE_SLOTS = 6
TELEPORT = 4.0
"""How much less likely than a fresh appearance anywhere it is that a subject jumps there."""
BROKEN_LINK = 30.0
SAME_NAME, OTHER_NAME = 3.0, -2.0
SETTLED_CROWD = 0.1
"""n subjects belong to the scene if they are seen together for this share of the time that any is."""
LEFT_OUT = -1


@dataclass(frozen=True)
class Scene:
    bounds: Floats
    """(2, 2) the low and high corners of the picture."""
    crowd: Floats
    """See `Linker.crowd`."""
    least_frames: float
    """How long a newcomer must be seen to count as a subject."""
    count: int | None


@dataclass(frozen=True)
class Identities:
    subject: Ints
    """(N,) of each tracklet, numbered in order of appearance; or `LEFT_OUT`."""
    previous: Ints
    """(N,) the subject's tracklet before it, or -1."""
    margin: Floats
    """(N,) by how much that one was likelier than the next best."""
    rival: Ints
    """(N,) the next best, or -1."""


def identify(tracklets: Tracklets, scene: Scene, looks: Looks | None = None) -> Identities:
    search = _Search(tracklets, scene, looks)
    choices = [search.extend(tracklet) for tracklet in range(len(tracklets))]
    chosen, hypothesis = np.zeros((len(tracklets), 4)), 0
    for tracklet in reversed(range(len(tracklets))):
        hypothesis, chosen[tracklet] = int(choices[tracklet][hypothesis, 0]), choices[tracklet][hypothesis, 1:]
    kept, previous, rival = chosen[:, 0] > 0, chosen[:, 1].astype(int), chosen[:, 2].astype(int)
    subject, island = np.arange(len(tracklets)), np.arange(len(tracklets))
    for tracklet in np.flatnonzero(previous >= 0).tolist():
        subject[tracklet] = subject[previous[tracklet]]
    joined = np.flatnonzero(previous >= 0)
    for tracklet in joined[search.motion(previous[joined], joined) > 1].tolist():
        island[tracklet] = island[previous[tracklet]]
    kept &= search.are_real(np.where(kept, subject, LEFT_OUT), island)
    subject[kept], subject[~kept] = np.unique(subject[kept], return_inverse=True)[1], LEFT_OUT
    return Identities(subject, previous, chosen[:, 3], rival)


class _Search:
    def __init__(self, tracklets: Tracklets, scene: Scene, looks: Looks | None) -> None:
        self.tracklets, self.scene, self.looks = tracklets, scene, looks
        size = float(np.median(tracklets.size_px)) if len(tracklets) else 1.0
        self.area = max(float(np.prod(scene.bounds[1] - scene.bounds[0])), (6 * size) ** 2)
        self.step = float(np.fmax(1.5 * known_quantile(tracklets.step, 0.5), 0.04))
        self.usual_link = max(float(np.log(self.area / (2 * np.pi * (self.step * size) ** 2))), 2.0)
        self.worth = self.usual_link + 3
        """Of one sure frame: enough to pay for a link across any gap."""
        self.residents = scene.count or max(int((scene.crowd > SETTLED_CROWD * scene.crowd.max(initial=0)).sum()), 1)
        slots = min(scene.count or len(scene.crowd) + SPARE_SLOTS, len(tracklets))
        room = np.minimum(tracklets.ends - scene.bounds[0], scene.bounds[1] - tracklets.ends)
        self.at_border = np.fmin.reduce(room, axis=(2, 3)) < 0.15 * tracklets.size_px[:, None]
        self.continued = np.isin(np.arange(len(tracklets)), tracklets.follows)
        self.new_name = np.isin(np.arange(len(tracklets)), np.unique(tracklets.identity[:, 0], return_index=True)[1])
        self.new_name &= tracklets.identity[:, 0] >= 0
        self.last_frame = np.append(tracklets.frames[:, 1], -1)
        self.score, self.latest = np.zeros(1), np.full((1, slots), -1)
        self.look = np.zeros((1, slots, looks.dimensions + 1 if looks else 0))

    def motion(self, earlier: Ints, later: Ints) -> Floats:
        """How much likelier it is that each `later` tracklet starts where it does if it continues `earlier`."""
        each = self.tracklets
        gap = each.frames[later, 0] - each.frames[earlier, 1]
        size = (each.size_px[earlier] + each.size_px[later]) / 2
        leaving, arriving = each.velocity[earlier, 1], each.velocity[later, 0]
        end, start = each.ends[earlier, 1], each.ends[later, 0]
        coasted = end + ((leaving + arriving) / 2 * gap[:, None])[:, None]
        guesses, thrice = np.concatenate([coasted, each.carried[earlier], end]), np.concatenate([start] * 3)
        distance = pose_distances(guesses, thrice, np.concatenate([size] * 3)).reshape(3, -1) * size
        speed = (lengths(leaving) + lengths(arriving)) / 2
        variance = (self.step * size) ** 2 * gap + ((0.15 * speed + 0.005 * size) * gap) ** 2
        density = (1 + distance**2 / (2 * variance)) ** -2 / (2 * np.pi * variance)
        turn = lengths(leaving - arriving) ** 2 / ((self.step * size) ** 2 + (0.02 * speed * gap) ** 2)
        near = self.area * (0.6 * density[0] + 0.2 * density[1] + 0.2 * density[2]) / np.sqrt(1 + turn)
        anywhere = np.exp(-TELEPORT * (1 + self.at_border[earlier, 1]) * np.exp(-variance * 40 / self.area))
        return np.log(near + anywhere)

    def extend(self, tracklet: int) -> Floats:
        """Give the tracklet to each free slot, a newcomer or nobody, and keep the best hypotheses.

        Returns, for each of those: its parent, whether it kept the tracklet, after which one, the rival and the margin.
        """
        each, latest = self.tracklets, self.latest
        free = self.last_frame[latest] < each.frames[tracklet, 0]
        links = np.where(free & (latest >= 0), self._links(tracklet, latest, free), -np.inf)
        stalest = self.last_frame[latest].argmin(axis=1)
        gains = np.column_stack([links, self._births(tracklet, free, stalest)])
        gains += self.worth * each.evidence[tracklet] - self.usual_link
        totals = np.column_stack([gains, np.zeros(len(latest))]) + self.score[:, None]
        order = np.argsort(-totals, axis=None, kind="stable")[: 3 * BEAM]
        order = order[totals.flat[order] > totals.max() - BEAM_DEPTH]
        parent, choice = np.divmod(order, totals.shape[1])
        slots = latest.shape[1]
        slot, kept = np.where(choice < slots, choice, stalest[parent]), choice <= slots
        state = latest[parent]
        state[kept, slot[kept]] = tracklet
        # Hypotheses that agree on every slot's latest tracklet have the same future, so only the best is needed.
        distinct = sorted({row.tobytes(): index for index, row in reversed(list(enumerate(state)))}.values())[:BEAM]
        order, parent, choice, slot, kept = (column[distinct] for column in (order, parent, choice, slot, kept))
        self.score, self.latest, self.look = totals.flat[order] - totals.max(), state[distinct], self.look[parent]
        if self.looks:
            self.look[choice == slots, slot[choice == slots]] = 0
            self.look[kept, slot[kept]] = self.looks.updated(self.look[kept, slot[kept]], tracklet)
        others, rows = links[parent], np.arange(len(parent))
        own, others[rows, slot] = others[rows, slot], -np.inf
        previous, linked = np.where(choice < slots, latest[parent, slot], -1), choice < slots
        rival = np.where(linked & np.isfinite(others).any(axis=1), latest[parent, others.argmax(axis=1)], -1)
        margin = np.where(linked, own, np.inf) - others.max(axis=1)
        return np.column_stack([parent, kept, previous, rival, margin]).astype(np.float32)

    def _links(self, tracklet: int, latest: Ints, free: Bools) -> Floats:
        each, follows = self.tracklets, self.tracklets.follows[tracklet]
        gain = np.zeros(latest.shape)
        earlier, place = np.unique(latest[free & (latest >= 0)], return_inverse=True)
        if len(earlier) and (earlier != follows).any():
            link = self.motion(earlier, np.full(len(earlier), tracklet))
            was, now = each.identity[earlier, 1], each.identity[tracklet, 0]
            link += np.where(was == now, SAME_NAME, OTHER_NAME) * ((was >= 0) & (now >= 0))
            gain[free & (latest >= 0)] = link[place]
            gain -= BROKEN_LINK * (self.continued[latest] & (self.last_frame[latest] == each.frames[tracklet, 0] - 1))
        if follows >= 0:
            gain -= BROKEN_LINK * (latest == follows).any(axis=1, keepdims=True)
            gain[latest == follows] = self.usual_link
        return gain + self.looks.likeness(self.look, tracklet) if self.looks else gain

    def _births(self, tracklet: int, free: Bools, stalest: Ints) -> Floats:
        """A resident may turn up anywhere. Anyone else comes in at the border, has a new name, or must prove itself."""
        latest, rows = self.latest, np.arange(len(free))
        room = (~free).sum(axis=1) < self.residents
        announced = self.at_border[tracklet, 0] or self.tracklets.frames[tracklet, 0] == self.tracklets.frames[0, 0]
        stranger = np.where(announced | (room & self.new_name[tracklet]), 1.5, self.worth * self.scene.least_frames / 2)
        cost = np.where((latest >= 0).sum(axis=1) < self.residents, 1.0, stranger)
        if (follows := self.tracklets.follows[tracklet]) >= 0:
            cost += BROKEN_LINK * (latest == follows).any(axis=1)
        possible = latest[rows, stalest] < 0 if self.scene.count else free[rows, stalest]
        return np.where(possible, -cost, -np.inf)

    def are_real(self, subject: Ints, island: Ints) -> Bools:
        """The tracklets that are not phantoms: brief subjects, or brief glimpses far from their subject."""
        each, kept = self.tracklets, subject >= 0
        if not kept.any():
            return kept
        glimpse = np.bincount(island, each.evidence)[island]
        clear = np.bincount(island, each.evidence * each.apart)[island]
        longest, clearest, entered = np.zeros((3, len(subject)))
        for best, values in ((longest, glimpse), (clearest, clear), (entered, self.at_border.any(axis=1))):
            np.maximum.at(best, subject[kept], values[kept])
        total = np.bincount(subject[kept], each.evidence[kept], len(subject))
        real = (clearest * (1 + 2 * entered) >= self.scene.least_frames) | (total >= 0.25 * total.max())
        return real[subject] & (glimpse >= np.minimum(self.scene.least_frames / 4, 0.1 * longest[subject]))
