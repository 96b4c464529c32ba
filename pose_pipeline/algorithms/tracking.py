"""From candidates to final poses. The pipeline's stages take the same steps, through tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.clip.inputs import WINDOW, ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales, measure_scales
from pose_pipeline.algorithms.clip.tracks import Limbs, Poses, Trajectories
from pose_pipeline.algorithms.identity.subjects import find_subjects
from pose_pipeline.algorithms.limb_mixing import choose_limbs
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.smoothing import final_poses
from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

DEFAULTS = TrackingOptions()


@dataclass(frozen=True)
class Tracked:
    """Each step's result. Tracks are numbered from 0 in order of appearance."""

    trajectories: Trajectories
    limbs: Limbs
    poses: Poses
    scales: Scales


def track_poses(
    candidates: Candidates,
    skeleton: Skeleton,
    flow: FlowFields = NO_FLOW,
    options: TrackingOptions = DEFAULTS,
    *,
    fps: float = 30.0,
    time_s: Floats | None = None,
    images: Iterable[Image] | None = None,
    image_size: tuple[int, int] | None = None,
    window: int = WINDOW,
) -> Tracked:
    """Track a clip that fits in memory. `time_s` gives each frame's time, where `fps` is not enough.

    With `images`, which are read at most once, subjects are told apart by their colours too. `image_size` is (width,
    height), and says where subjects can enter; it defaults to that of the flow.
    """
    if time_s is None:
        time_s = np.arange(candidates.frame.max(initial=0) + 1) / fps
    clip = ClipInputs.of(candidates, complete_skeleton(skeleton, candidates.points), flow, time_s)
    frames = (lambda: (image.view for image in images)) if images is not None else None
    clip = replace(clip, image_size=image_size or clip.image_size, images=frames, window=window)
    scales = measure_scales(clip, options.min_confidence)
    trajectories = Trajectories.concatenate(list(find_subjects(clip, scales, options, []).trajectories()))
    limbs = Limbs.concatenate(list(choose_limbs(clip, trajectories.between, scales, options)))
    poses = Poses.concatenate(list(final_poses(clip, limbs.detections.between, scales, options)))
    return Tracked(trajectories, limbs, poses, scales)
