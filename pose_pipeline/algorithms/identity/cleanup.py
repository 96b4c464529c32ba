"""Dropping the false tracks that the identity search leaves."""

import numpy as np

from pose_pipeline.algorithms.identity.tracklets import Tracklets
from pose_pipeline.algorithms.identity.weights import IdentityWeights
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
