"""Running the four tracking steps on arrays. The pipeline's stages call the same steps, and store each result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pose_pipeline.algorithms.clip.inputs import WINDOW, ClipInputs
from pose_pipeline.algorithms.clip.scales import Scales, measure_scales
from pose_pipeline.algorithms.clip.tracks import Limbs, Poses, Trajectories
from pose_pipeline.algorithms.identity.subjects import find_subjects
from pose_pipeline.algorithms.limb_mixing import choose_limbs
from pose_pipeline.algorithms.moments import Moment, doubtful_moments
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
    moments: list[Moment]
    """The doubtful moments, with the riskiest first."""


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
    """Turn a clip's candidate poses into one clean track for each subject.

    It runs Pose-NMS, the identity search, limb mixing and the smoother, as a study's `run` does, on arrays in memory.

    Parameters
    ----------
    candidates
        The poses of every frame. They need no identities.
    skeleton
        The candidates' keypoints. Missing edges and mirror pairs are inferred.
    flow
        The clip's optical flow, from `algorithms.flow.optical_flow`. Without it, a moving subject is smoothed less.
    options
        The settings under `tracking:` in pose.yaml, such as the `count` of subjects.
    fps
        The frames per second.
    time_s
        Each frame's time in seconds, for a clip whose frame rate varies. It is used in place of `fps`.
    images
        The frames, which are read at most once. With them, subjects are told apart by their colours too.
    image_size
        The width and height in pixels, which say where subjects can enter. The default is the size of the flow.
    window
        The most frames that are solved at once.

    Returns
    -------
    Tracked
        Each step's result. `poses.dense(frames)` gives the final (frames, tracks, keypoints, 2) points.

    Examples
    --------
    A subject walks diagonally at a steady speed. Its nose is missed in frame 20, and jumps away in frame 40:

    >>> truth = np.arange(60.0)[:, None, None] + np.array([(0, 0), (60, 0)])
    >>> points = truth.copy()
    >>> points[20, 1], points[40, 1] = np.nan, (100, 90)
    >>> tracked = track_poses(Candidates.of(points, frame=np.arange(60)), Skeleton(("tail", "nose")), fps=30)
    >>> poses = tracked.poses.dense(60)
    >>> poses.shape
    (60, 1, 2, 2)
    >>> bool(np.abs(poses[:, 0] - truth).max() < 2)
    True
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
    links = trajectories.frame, trajectories.track, trajectories.rival, trajectories.identity
    return Tracked(trajectories, limbs, poses, scales, doubtful_moments(clip, [links], poses.between, scales.size_px))
