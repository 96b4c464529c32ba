"""The flow-guided smoother: Pose-NMS's data term joined to limb mixing's flow term, with learned weights.

Each pass solves a least-squares problem for every keypoint. A small network reads the evidence around each point, and
says how far to trust the point, how much of the flow it follows, and how steadily it moves. A wrong point gets almost
no weight, so repairing, smoothing and filling are one solve.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from pose_pipeline.algorithms.body.plausibility import strays
from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.algorithms.numerics.series import bridged, interpolated, neighbours
from pose_pipeline.algorithms.smoothing.chain import solve_chain
from pose_pipeline.algorithms.smoothing.evidence import Track, evidence
from pose_pipeline.algorithms.smoothing.networks import Network, Weights, fitted, outputs
from pose_pipeline.algorithms.smoothing.swaps import relabelled
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

PINNED_WEIGHT = 1e9
NOISE_JITTERS, LEAST_REPAIR, MOST_NOISE = 3.0, 0.01, 0.04
"""A point is `repaired` if it moves by so many jitters plus this share of the size, or by the larger share alone."""
FEWEST_TO_JUDGE = 4
"""With fewer points than this, nothing tells a keypoint's noise from its movement, so they stay as they are."""
MOST_FILL_DOUBT = 0.5
"""A gap's point is left missing if it is likelier than this to be over a tenth of the size from the truth."""
LEAST_SEEN_AROUND, BRIEF_GAP_FRAMES = 0.25, 8
"""A gap that is not brief is filled only if the keypoint is seen for this share of its length on each side."""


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

    def refined(
        self, track: Track, network: Network, pinned: Bools | bool = False, strength: float = 1.0
    ) -> "Estimate":
        weight, drift, stiffness, inertia = Weights.of(outputs(network, self.evidence), track.known, self.drifts)
        points = np.where(track.known[..., None], track.points, self.path)
        path = solve_chain(
            points, np.where(pinned, PINNED_WEIGHT, weight), drift, strength * stiffness, strength * inertia
        )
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
) -> Smoothed:
    """Repair, smooth and fill one track's (T, K, 2) points, which are NaN where missing and begin at frame `start`.

    `strength` multiplies the smoothness terms. A gap is filled only if the believed points on both sides are at most
    `max_gap_s` apart, and the position is well determined. A point below `least_confidence` counts only inside such a
    gap. `pinned` points do not move. `swapped` marks points that an earlier step took from their mirror keypoint.
    """
    points = np.asarray(points, np.float32)
    confidence = np.isfinite(points[..., 0]) * (np.float32(1) if confidence is None else confidence)
    pinned = np.zeros(confidence.shape, bool) if pinned is None else pinned
    given = np.isfinite(points[..., 0]) & ((confidence >= least_confidence) | pinned)
    track, own = Track(points, confidence, given, size_px, flow, start), np.arange(len(skeleton))
    given_as = np.where(given & (swapped if swapped is not None else False), skeleton.mirrored, own)
    name_doubt = np.zeros(len(points), np.float32)
    if undo_swaps:
        track, source, name_doubt = renamed(track, pinned, skeleton, time_s)
        given_as = np.where(source < 0, -1, np.take_along_axis(given_as, source, axis=1))

    networks, estimate = fitted(), Estimate.first(track)
    held = pinned | (track.believed & (track.believed.sum(axis=0) < FEWEST_TO_JUDGE))
    for network in networks.passes:
        estimate = estimate.refined(track, network, held, strength or 1)
    wrong, gross = np.moveaxis(expit(outputs(networks.doubt, estimate.evidence)), -1, 0)
    limit_px = np.minimum(NOISE_JITTERS * track.jitter_px + LEAST_REPAIR * size_px, MOST_NOISE * size_px)
    near = lengths(estimate.path - track.points) <= limit_px
    unmoved = pinned | (near & (strength == 0)) | (track.believed & ~near & (not drop_jumps))
    present = track.believed | (_fillable(track.believed, time_s, max_gap_s) & (wrong < MOST_FILL_DOUBT))
    # A guess that leaves a body of an impossible shape is withdrawn, in favour of a detection that does not.
    body = track.believed & (near | unmoved)
    impossible = strays(estimate.path, present & ~body, body, size_px)
    unmoved |= (
        impossible
        & track.believed
        & ~strays(np.where(body[..., None], estimate.path, track.points), impossible, body, size_px)
    )
    path, used = np.where(unmoved[..., None], track.points, estimate.path), near | unmoved
    present &= track.believed | ~impossible
    origin = np.where(used & (given_as == own), Origin.DETECTED, Origin.FILLED).astype(np.int8)
    origin[(origin != Origin.DETECTED) & (given | track.believed)] = Origin.REPAIRED
    confidence = np.where(used, track.confidence, interpolated(track.confidence, used & track.believed) / 2)
    doubt = (1 - (1 - gross) * (1 - name_doubt[:, None])) * (present & ~pinned)
    return Smoothed(_only(path, present), (confidence * present).astype(np.float32), origin, doubt.astype(np.float32))


def renamed(track: Track, pinned: Bools, skeleton: Skeleton, time_s: Floats) -> tuple[Track, Ints, Floats]:
    """The track with its swaps and flips undone, each point's former keypoint or -1, and each frame's doubt of that."""
    own = np.arange(len(skeleton))
    right = relabelled(track.seen, track.confidence, pinned, skeleton, time_s, track.size_px)
    # A point that is not believed is kept only in a frame whose names were right.
    faint = ~track.believed & (right.source == own).all(axis=1, keepdims=True)
    points = np.where(faint[..., None], track.points, right.points)
    confidence, believed = np.where(faint, track.confidence, right.confidence), np.isfinite(right.points[..., 0])
    return replace(track, points=points, confidence=confidence, believed=believed), right.source, right.doubt


def _fillable(believed: Bools, time_s: Floats, max_gap_s: float) -> Bools:
    """The gaps that are short, also beside the time for which the keypoint is seen around them.

    A keypoint that is glimpsed now and then, as an obstacle or a hidden paw is, is absent in between.
    """
    before, after = neighbours(believed)
    length, seen = after - before - 1, np.cumsum(np.vstack([np.zeros_like(believed[:1]), believed]), axis=0)
    first, last = np.clip(before + 1 - length, 0, len(believed)), np.clip(after + length, 0, len(believed))
    at_first, at_gap, at_last = (np.take_along_axis(seen, each, axis=0) for each in (first, before + 1, last))
    around = np.minimum(at_gap - at_first, at_last - at_gap)
    return bridged(believed, time_s, max_gap_s) & (
        (around >= LEAST_SEEN_AROUND * length) | (length <= BRIEF_GAP_FRAMES)
    )


def _only(points: Floats, wanted: Bools) -> Floats:
    return np.where(wanted[..., None], points, np.float32(np.nan))
