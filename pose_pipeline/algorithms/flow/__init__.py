"""Optical flow: `estimation` computes it from frames, and `sampling` reads it at keypoints."""

from pose_pipeline.algorithms.flow.estimation import optical_flow

__all__ = ["optical_flow"]
