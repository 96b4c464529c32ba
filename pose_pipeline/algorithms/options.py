"""The options of tracking. An option that is left as None is estimated from the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Merging = Literal["pose_nms", "box_nms", "track_by_detect"]
Limbs = Literal["mixing", "whole_pose", "single_image", "centroid"]


@dataclass(frozen=True)
class MixingWeights:
    """The terms of limb mixing's Eq. 5 and 6 and Section 3.5. Lengths are in units of the limb scale."""

    flow: float = 1.0
    """λ1 penalises a point for not moving with the flow."""
    attachment: float = 5.0
    """λ2 penalises a limb for not starting where its parent ends."""
    motion: float = 2.0
    """λ3 rewards an extremity for lying where the picture moves."""
    dynamics: float = 0.1
    """λ4 penalises a joint for moving at all."""
    dense_points: int = 3
    """How many points between a limb's joints follow the flow too."""
    patch_px: float = 12.0
    """A point's flow is the strongest in a patch of this side; with 0, the flow at the point."""
    pose: float = 0.5
    """The weight of minus the log of a candidate's score. At 0.5 that is a part model's own cost, C(I, p)."""
    confidence: float = 0.0
    """The weight of minus the log of the confidence in a limb's far joint."""
    step_cap: float = math.inf
    """The most that one step can cost, so that a real leap is not avoided at any price."""


PAPER_WEIGHTS = MixingWeights()
N_BEST_WEIGHTS = MixingWeights(motion=0.0, patch_px=0.0)
"""The defaults for a detector that gives many candidates for each subject."""
ONE_BEST_WEIGHTS = MixingWeights(motion=0.0, dense_points=1, patch_px=0.0, pose=2.0, confidence=1.0, step_cap=8.0)
"""The defaults for a detector that gives one pose for each subject, which is kept unless it jumps."""


@dataclass(frozen=True)
class TrackingOptions:
    """The settings of `track_poses`. Each field means what that key of `tracking:` does in pose.yaml.

    The usual ones are `count`, the number of subjects if it is known; `min_confidence`, below which a point is not
    believed; `smoothing`, where 0 is none; `repair`; and `max_gap_s`, the longest gap that is filled.
    """

    count: int | None = None
    min_confidence: float | None = None
    merging: Merging = "pose_nms"
    radius_px: float | None = None
    time_weight: float = 1.0
    window: int | None = None
    nms_overlap: float | None = None
    restarts: int = 0
    appearance: bool = True
    limbs: Limbs = "mixing"
    limb_scale_px: float | None = None
    mixing: Mapping[str, float] = field(default_factory=dict)
    """Overrides for the fields of `MixingWeights`, by name."""
    smoothing: float = 1.0
    repair: bool = True
    max_gap_s: float = 1.0
