"""Joining tracklets into subjects, by a beam search that weighs motion, appearance and the pose file's names.

Scores are log odds. A hypothesis has a few slots, each with a subject's latest tracklet, motion state and descriptor.
"""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.identity.appearance import Appearance
from pose_pipeline.algorithms.identity.cleanup import UNASSIGNED, drop_false_tracks
from pose_pipeline.algorithms.identity.file_names import FileNames
from pose_pipeline.algorithms.identity.history import History
from pose_pipeline.algorithms.identity.motion import MotionModel
from pose_pipeline.algorithms.identity.tracklets import Tracklets
from pose_pipeline.algorithms.identity.weights import IdentityWeights
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import FlowSource

BEAM_PER_SLOT, WIDEST_BEAM = 24, 200
BEAM_DEPTH = 40.0
"""A hypothesis is dropped when its log odds are this far below the best one's."""
RESIDENT_COST = 1.0
"""The log odds against a new subject that is expected. They only break ties."""


@dataclass(frozen=True)
class Scene:
    bounds: Floats
    """(2, 2) the low and high corners of the picture."""
    residents: int
    """The usual number of subjects. So many can be linked again however long they are unseen."""
    most: int
    """The most subjects that can be present at once."""
    closed: bool
    """Whether the subjects stay the same, so that no new one takes the slot of one that left."""
    least_frames: int
    """A new subject must be seen for this many frames to count."""
    flow: FlowSource
    names: FileNames
    weights: IdentityWeights


@dataclass(frozen=True)
class Identities:
    subject: Ints
    """(N,) each tracklet's subject, numbered in order of appearance, or `UNASSIGNED`."""
    margin: Floats
    """(N,) the log odds by which that subject led any other when the tracklet began."""
    rival: Ints
    """(N,) the likeliest other subject that the tracklet could have continued, or -1."""
    has_turnover: bool = False
    """Whether some subject came in, or went out for good, at the border."""


def identify(tracklets: Tracklets, scene: Scene, appearance: Appearance | None = None) -> Identities:
    if not len(tracklets):
        return Identities(np.zeros(0, int), np.zeros(0), np.zeros(0, int))
    search, history = _Search(tracklets, scene, appearance), History()
    for tracklet in range(len(tracklets)):
        history.append(search.extend(tracklet))
    _, kept, previous, odds, score = history.traced(int(search.score.argmax())).T
    subject, chain = np.where(kept > 0, np.arange(len(tracklets)), UNASSIGNED), np.arange(len(tracklets))
    for tracklet in np.flatnonzero(previous >= 0).tolist():
        subject[tracklet] = subject[int(previous[tracklet])]
        chain[tracklet] = chain[int(previous[tracklet])] if odds[tracklet] > 0 else tracklet
    named = scene.names.lasting & scene.names.opens
    subject = drop_false_tracks(tracklets, subject, chain, search.at_border, named, scene.least_frames, scene.weights)
    real = subject >= 0
    subject[real] = np.unique(subject[real], return_inverse=True)[1]
    margin, rival = history.margins(subject, score)
    turnover = _has_turnover(tracklets, subject, search.at_border, scene)
    return Identities(subject, margin, rival, turnover)


class _Search:
    def __init__(self, tracklets: Tracklets, scene: Scene, appearance: Appearance | None) -> None:
        self.tracklets, self.scene, self.appearance = tracklets, scene, appearance
        self.weights = weights = scene.weights
        area = max(float(np.prod(scene.bounds[1] - scene.bounds[0])), (3 * float(np.median(tracklets.size_px))) ** 2)
        self.motion_model = MotionModel(tracklets, area, scene.flow, weights)
        self.first_frame, self.last_frame = tracklets.frames[:, 0], np.append(tracklets.frames[:, -1], -1)
        share = weights.link_cost + weights.overlapped_link_cost * (1 - tracklets.apart)
        self.link_cost = share * self.motion_model.usual
        if self.motion_model.pace > 1:  # No frame follows another, so no link is an ordinary one.
            self.link_cost[:] = 0
        self.gain = weights.frame_gain * tracklets.evidence
        room = np.minimum(tracklets.ends - scene.bounds[0], scene.bounds[1] - tracklets.ends)
        self.at_border = np.fmin.reduce(room, axis=(2, 3)) < 0.15 * tracklets.size_px[:, None]
        slots = min(scene.most, len(tracklets))
        self.beam = min(BEAM_PER_SLOT * slots, WIDEST_BEAM)
        self.score, self.discount, self.latest = np.zeros(1), np.zeros(1), np.full((1, slots), -1)
        # Hypotheses mostly agree about a slot's past, so each holds only the number of a row of `states`.
        self.states, self.state_of = np.zeros((1, self.motion_model.state_size)), np.zeros((1, slots), int)
        self.descriptor = np.zeros((1, slots, appearance.dimensions + 1 if appearance else 0))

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
        links = self._link_odds(links, able, tracklet)
        gains = np.column_stack([links, births]) + self.gain[tracklet] - self.link_cost[tracklet]
        parent, choice, slot = self._prune(gains, births, vacant, tracklet)
        kept = choice <= slots
        state_of, self.descriptor = self.state_of[parent], self.descriptor[parent]
        state_of[kept, slot[kept]] = followed[parent[kept], choice[kept]]
        used, self.state_of = _renumbered(state_of, len(self.states))
        self.states = self.states[used]
        if self.appearance:
            self.descriptor[choice == slots, slot[choice == slots]] = 0
            self.descriptor[kept, slot[kept]] = self.appearance.updated(self.descriptor[kept, slot[kept]], tracklet)
        previous = np.where(choice < slots, latest[parent, slot], -1)
        return np.array([parent, kept, previous, links[parent, slot], self.score], np.float32).T

    def _follow(self, able: Bools, tracklet: int) -> tuple[Floats, Ints]:
        """Return each slot's log odds by position, and its (or a new subject's) row of `states` after the tracklet."""
        used, place = _renumbered(self.state_of[able], len(self.states))
        waiting = np.vstack([self.states[used], np.zeros(self.states.shape[1])])
        odds, after = self.motion_model.follow(waiting, tracklet)
        self.state_of[able] = len(self.states) + place
        self.states = np.vstack([self.states, waiting, after])
        links, followed = np.full(able.shape, -np.inf), np.full((len(able), able.shape[1] + 1), len(self.states) - 1)
        links[able], followed[:, :-1][able] = odds[place], self.state_of[able] + len(waiting)
        return links, followed

    def _prune(self, gains: Floats, births: Floats, vacant: Ints, tracklet: int) -> tuple[Ints, Ints, Ints]:
        """Keep the best of each hypothesis's choices: a slot, a newcomer in its `vacant` one, or nobody, in that order.

        It brings `score`, `discount` and `latest` up to date, and returns each survivor's parent, choice and slot.
        """
        slots = self.latest.shape[1]
        totals = np.column_stack([gains, np.zeros(len(gains))]) + self.score[:, None]
        # A new subject's cost comes before its gains, so it is ranked with a discount that fades.
        waited = self.first_frame[tracklet] - self.first_frame[max(tracklet - 1, 0)]
        discount = np.zeros_like(totals) + self.discount[:, None] * np.exp(-waited / self.scene.least_frames)
        discount[:, slots] += self.weights.birth_discount * np.clip(-births, 0, self.weights.stranger_cost)
        order = np.argsort(-totals - discount, axis=None, kind="stable")[: 3 * self.beam]
        order = order[totals.flat[order] > totals.max() - BEAM_DEPTH]
        parent, choice = np.divmod(order, slots + 2)
        slot, kept, latest = np.where(choice < slots, choice, vacant[parent]), choice <= slots, self.latest[parent]
        latest[kept, slot[kept]] = tracklet
        # Hypotheses that agree on every slot's latest tracklet have much the same future, so only the best is kept.
        _, distinct = np.unique(latest.view(f"V{latest.itemsize * slots}"), return_index=True)
        distinct = np.sort(distinct)[: self.beam]
        self.score, self.discount = totals.flat[order[distinct]] - totals.max(), discount.flat[order[distinct]]
        self.latest = latest[distinct]
        return parent[distinct], choice[distinct], slot[distinct]

    def _link_odds(self, links: Floats, able: Bools, tracklet: int) -> Floats:
        """Add the log odds of posture, name and appearance to those of position."""
        latest, follows = self.latest, self.tracklets.follows[tracklet]
        earlier, place = np.unique(latest[able], return_inverse=True)
        if (earlier != follows).any():
            more = self.motion_model.posture(earlier, tracklet)
            more += self.weights.names * self.scene.names.link_odds(earlier, tracklet)
            links[able] += more[place]
        if follows >= 0:
            links[latest == follows] = self.motion_model.usual[tracklet]
        if self.appearance:
            looks = self.appearance.log_odds(self.descriptor[able], tracklet, self.weights.appearance)
            if not self.appearance.has_colours:
                # Limb lengths change with the view, so they count by time. Fragments would repeat a passing look.
                looks *= min((self.last_frame[tracklet] - self.first_frame[tracklet] + 1) / self.scene.least_frames, 1)
            links[able] += looks
        return links

    def _births(self, tracklet: int, free: Bools, able: Bools) -> tuple[Ints, Floats]:
        """For each hypothesis, return the slot that a new subject would take, and the log odds.

        It takes an empty slot, or that of a subject that has then left for good, which is likelier at the border.
        """
        latest, rows, opening = self.latest, np.arange(len(free)), self.first_frame[tracklet] == self.first_frame[0]
        # A lone subject that was here a moment ago has not left, even at the border.
        is_back = (latest >= 0) & (self.first_frame[tracklet] - self.last_frame[latest] < self.scene.least_frames)
        is_back &= self.scene.most == 1
        gone = ~able | (self.at_border[latest, 1] & ~is_back)
        enters = gone & (self.at_border[tracklet, 0] | opening)
        cost = np.where(enters, self.weights.entry_cost, np.where(able, np.inf, self.weights.stranger_cost))
        names = self.scene.names
        cost[(latest < 0) & ((latest >= 0).sum(axis=1, keepdims=True) < self.scene.residents)] = RESIDENT_COST
        if names.opens[tracklet]:
            cost[able & names.closes[latest]] = RESIDENT_COST
        elif names.name[tracklet] >= 0:
            cost += self.weights.names * names.trust
        cost[(latest >= 0) if self.scene.closed else ~free] = np.inf
        vacant = np.lexsort((self.last_frame[latest], cost))[:, 0]
        return vacant, self.link_cost[tracklet] * opening - cost[rows, vacant]


def _renumbered(rows: Ints, count: int) -> tuple[Bools, Ints]:
    """Flag which of `count` rows occur in `rows`, and renumber `rows` as if the others were deleted."""
    used = np.zeros(count, bool)
    used[rows] = True
    return used, (used.cumsum() - 1)[rows]


def _has_turnover(tracklets: Tracklets, subject: Ints, at_border: Bools, scene: Scene) -> bool:
    """Whether a subject enters or leaves at the border. One that reappears at the same place has not left."""
    rows = np.argsort(subject, kind="stable")[(subject < 0).sum() :]
    first, last, same = tracklets.frames[rows, 0], tracklets.frames[rows, -1], np.diff(subject[rows]) == 0
    away = lengths(tracklets.middles[rows[1:], 0] - tracklets.middles[rows[:-1], -1])
    moved = away > 1.5 * tracklets.size_px[rows[1:]]
    parts = ~same | (moved & (first[1:] - last[:-1] > scene.least_frames))
    enters = np.append(True, parts) & at_border[rows, 0] & (first > tracklets.frames.min() + scene.least_frames)
    leaves = np.append(parts, True) & at_border[rows, 1] & (last < tracklets.frames.max() - scene.least_frames)
    return bool((enters | leaves).any())
