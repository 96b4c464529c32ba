"""Measuring from a clip how far the names in its pose file can be trusted, and how many subjects they stand for."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.identity.tracklets import Tracklets
from pose_pipeline.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class FileNames:
    name: Ints
    """(N,) each tracklet's name, or -1."""
    trust: float
    """The log odds that a subject keeps its name from one frame to the next, where the link is sure anyway."""
    opens: Bools
    """(N,) whether the tracklet is the first of its name."""
    closes: Bools
    """(N,) whether it is the last."""
    lasting: Bools
    """(N,) whether its name is seen for long enough to be a subject's."""
    at_once: int
    """The most lasting names that are in use at one time. A name is in use from its first frame to its last."""
    count: int | None
    """The number of names, if they are trusted and every pose has one. There are then no more subjects than that."""

    @classmethod
    def of(cls, tracklets: Tracklets, least_frames: int) -> "FileNames":
        name, rows = tracklets.identity, np.arange(len(tracklets))
        first, last, named = tracklets.frames[:, 0], tracklets.frames[:, -1], name >= 0
        linked = named & (tracklets.follows >= 0) & named[tracklets.follows]
        changed = int((name != name[tracklets.follows])[linked].sum())
        kept = int((last - first)[named].sum() + linked.sum()) - changed
        trust = max(float(np.log((kept + 1) / (changed + 1))), 0.0)
        names, opening, which = np.unique(name, return_index=True, return_inverse=True)
        end = np.zeros(len(names), int)
        np.maximum.at(end, which, last)
        believed = trust >= np.log(least_frames)
        lasting = (names >= 0) & believed & (np.bincount(which, tracklets.evidence * tracklets.apart) >= least_frames)
        begins, ends = np.sort(first[opening][lasting]), np.sort(end[lasting])
        at_once = int((np.arange(len(begins)) + 1 - np.searchsorted(ends, begins)).max(initial=0))
        count = len(names) if believed and len(names) and named.all() else None
        opens, closes = named & np.isin(rows, opening), named & (last == end[which])
        return cls(name, trust, opens, closes, lasting[which], at_once, count)

    def link_odds(self, earlier: Ints, later: int) -> Floats:
        """The log odds, by their names, that each earlier tracklet shows the subject of the later one.

        A name that stays earns nothing, since a tracker names its false poses too. One that has lost a subject gives it
        a fresh name, so it costs nothing if one name ends for good and a new one begins.
        """
        was, now = self.name[earlier], self.name[later]
        silent = (was < 0) | (now < 0) | (self.closes[earlier] & self.opens[later])
        return np.where(silent | (was == now), 0.0, -self.trust)
