"""Tracking step 4: each track's swaps and jumps are repaired, its jitter is removed and its short gaps are filled."""

from pose_pipeline.algorithms.smoothing.per_track import final_poses
from pose_pipeline.algorithms.smoothing.smoother import Smoothed, smooth

__all__ = ["Smoothed", "final_poses", "smooth"]
