"""Pose files from other tools: a module for each format, all read into a `PoseFile`."""

from pose_pipeline.formats.poses.pose_file import PoseFile
from pose_pipeline.formats.poses.reading import WIDE_TABLE, Glance, glance, is_pose_file, read_poses, read_video_labels

__all__ = ["WIDE_TABLE", "Glance", "PoseFile", "glance", "is_pose_file", "read_poses", "read_video_labels"]
