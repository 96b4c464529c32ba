"""The flow-guided smoother: Pose-NMS's data term joined to limb mixing's flow term, with learned weights.

Each pass solves a least-squares problem for every keypoint. A small network reads the evidence around each point, and
says how far to trust the point, how much of the flow it follows, and how steadily it moves. A wrong point gets almost
no weight, so repairing, smoothing and filling are one solve.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pose_pipeline.algorithms.body.plausibility import strays
from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.algorithms.numerics.series import bridged, interpolated
from pose_pipeline.algorithms.smoothing.chain import solve_chain
from pose_pipeline.algorithms.smoothing.evidence import Track, evidence
from pose_pipeline.algorithms.smoothing.networks import Network, Networks, Weights, fitted, outputs
from pose_pipeline.algorithms.smoothing.swaps import unswapped
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

PINNED_WEIGHT = 1e9


@dataclass(frozen=True)
class Smoothed:
    points: Floats
    """(T, K, 2); NaN where a keypoint stays missing."""
    confidence: Floats
    """(T, K) the detector's confidence. A repaired or filled point gets half that of its neighbours in time."""
    origin: Ints
    """(T, K) an `Origin`."""
    doubt: Floats
    """(T, K) the chance that the point is over a quarter of the body's size from the truth."""


@dataclass(frozen=True)
class Estimate:
    """A track's path after some passes, and what the next network is told of it."""

    path: Floats
    drifts: Floats
    evidence: Floats

    @classmethod
    def of(cls, track: Track, path: Floats, trust: Floats) -> "Estimate":
        drifts = track.drifts(path)
        return cls(path, drifts, evidence(track, path, trust, drifts))

    @classmethod
    def first(cls, track: Track) -> "Estimate":
        return cls.of(track, track.bridged, track.relative_confidence**2 * track.believed)

    def refined(self, track: Track, network: Network, pinned: Bools | bool = False, strength: float = 1.0) -> "Estimate":
        weight, drift, stiffness, inertia = Weights.of(outputs(network, self.evidence), track.known, self.drifts)
        points = np.where(track.known[..., None], track.points, self.path)
        path = solve_chain(points, np.where(pinned, PINNED_WEIGHT, weight), drift, strength * stiffness, strength * inertia)
        # The weights have no scale of their own, so a point's trust is how near it stayed to the path.
        near = 1 / (1 + (lengths(points - path) / (3 * track.jitter_px + 0.03 * track.size_px)) ** 2)
        return Estimate.of(track, path.astype(np.float32), near * track.relative_confidence)


def smooth(
    points: Floats,
    time_s: Floats,
    skeleton: Skeleton,
    size_px: float,
    flow: FlowFields = NO_FLOW,
    *,
    start: int = 0,
    confidence: Floats | None = None,
    pinned: Bools | None = None,
    swapped: Bools | None = None,
    least_confidence: float = 0.0,
    max_gap_s: float = 1.0,
    strength: float = 1.0,
    undo_swaps: bool = True,
    drop_jumps: bool = True,
    networks: Networks | None = None,
) -> Smoothed:
    points = np.asarray(points, np.float32)
    confidence = np.isfinite(points[..., 0]) * (np.float32(1) if confidence is None else confidence)
    pinned = np.zeros(confidence.shape, bool) if pinned is None else pinned
    given = np.isfinite(points[..., 0]) & ((confidence >= least_confidence) | pinned)
    track = Track(points, confidence, given, size_px, 30, flow, start)
    networks, estimate = networks or fitted(), Estimate.first(track)
    for network in networks.passes:
        estimate = estimate.refined(track, network, pinned, strength or 1)
    wrong, gross = np.moveaxis(expit(outputs(networks.doubt, estimate.evidence)), -1, 0)
    path = estimate.path
    present = given | (bridged(given, time_s, max_gap_s) & (wrong < 0.5))
    moved = lengths(path - points) > np.minimum(4 * track.jitter_px + 0.01 * size_px, 0.05 * size_px)
    origin = np.where(given, np.where(moved, Origin.REPAIRED, Origin.DETECTED), Origin.FILLED).astype(np.int8)
    return Smoothed(np.where(present[..., None], path, np.float32(np.nan)), confidence * present, origin, gross)
