"""Pose files from other tools: a module for each format, all read into a `PoseFile`."""

from pose_pipeline.formats.poses.pose_file import PoseFile
from pose_pipeline.formats.poses.reading import is_pose_file, read_poses, read_video_labels

__all__ = ["PoseFile", "is_pose_file", "read_poses", "read_video_labels"]
