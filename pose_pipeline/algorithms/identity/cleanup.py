"""Cleaning up after the identity search: dropping false tracks, and attaching tracklets that it left unassigned."""

import numpy as np

from pose_pipeline.algorithms.identity.tracklets import Tracklets
from pose_pipeline.algorithms.identity.weights import IdentityWeights
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Ints

UNASSIGNED = -1


def drop_false_tracks(
    tracklets: Tracklets,
    subject: Ints,
    chain: Ints,
    at_border: Bools,
    named: Bools,
    least_frames: int,
    weights: IdentityWeights,
) -> Ints:
    """Return each tracklet's subject, with short-lived subjects unassigned.

    A `chain` is a run of tracklets with likely links. `at_border` is (N, 2), for their first and last frames.
    A `named` tracklet begins a lasting name of the pose file, so its subject is real.
    """
    kept, evidence = subject >= 0, tracklets.evidence
    clear = np.bincount(chain, evidence * tracklets.apart)[chain]
    clearest, entered = np.zeros((2, len(subject)))
    for best, values in ((clearest, clear), (entered, at_border[:, 0] | at_border[:, 1])):
        np.maximum.at(best, subject[kept], values[kept])
    total = np.bincount(subject[kept], evidence[kept], len(subject)).astype(float)
    real = (clearest * (1 + weights.entered_bonus * entered) >= least_frames) | (total >= 0.25 * total.max())
    real[subject[kept & named]] = True
    return np.where(real[subject], subject, UNASSIGNED)


def attach_unassigned(tracklets: Tracklets, subject: Ints, least_frames: int, weights: IdentityWeights) -> Ints:
    """Return each tracklet's subject, after unassigned ones have joined a nearby subject that has a gap there.

    The search leaves out whatever fits poorly, which keeps identities right but would lose those frames.
    """
    subject = subject.copy()
    for way in (1, -1):
        first, last = (way * tracklets.frames[:, ::2][:, ::way]).T
        start, end = np.moveaxis(tracklets.middles[:, ::2][:, ::way], 1, 0)
        starts = {each: np.sort(np.append(first[subject == each], np.inf)) for each in np.unique(subject).tolist()}
        latest, doubt = np.full(subject.max() + 1, -1), np.zeros(subject.max() + 1)
        for row in np.lexsort((-tracklets.quality, first)).tolist():
            if subject[row] >= 0:
                latest[subject[row]], doubt[subject[row]] = row, 0
            elif tracklets.apart[row] > 0.5 and len(latest):
                gap, distance = first[row] - last[latest], lengths(start[row] - end[latest]) / tracklets.size_px[row]
                able = (latest >= 0) & (gap > 0) & (gap <= least_frames)
                able &= doubt - tracklets.evidence[row] < least_frames
                nearest = int(np.where(able, distance, np.inf).argmin())
                if able[nearest] and distance[nearest] < weights.attach_distance:
                    own = starts[nearest]
                    if own[np.searchsorted(own, first[row])] > last[row]:
                        subject[row], latest[nearest] = nearest, row
                        doubt[nearest] = max(doubt[nearest] - tracklets.evidence[row], 0)
    return subject
