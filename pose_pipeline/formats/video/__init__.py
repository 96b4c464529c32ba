"""Recordings: a decoder for each kind, which all give a `Frame`, and a writer of videos."""

from pose_pipeline.formats.video.frame import Frame
from pose_pipeline.formats.video.images import read_image
from pose_pipeline.formats.video.reading import read_frames
from pose_pipeline.formats.video.writing import write_video

__all__ = ["Frame", "read_frames", "read_image", "write_video"]
