"""Tracking step 3: each limb of each track is chosen among the track's candidates."""

from pose_pipeline.algorithms.limb_mixing.per_track import choose_limbs
from pose_pipeline.algorithms.limb_mixing.sequences import MixedLimbs, mix_limbs, single_image_pose, whole_pose_viterbi

__all__ = ["MixedLimbs", "choose_limbs", "mix_limbs", "single_image_pose", "whole_pose_viterbi"]
