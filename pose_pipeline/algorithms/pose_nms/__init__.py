"""Tracking step 1: Pose-NMS merges a detector's candidates into one instance per subject and frame."""

from pose_pipeline.algorithms.pose_nms.solver import pose_nms

__all__ = ["pose_nms"]
