"""This project's cleaning, as a method of the benchmark."""

from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.tracking import DEFAULTS, track_poses
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.formats.video import read_frames
from testbed.cleaning.cache import flow_of
from testbed.cleaning.clip import Clip, Moment, Tracks


def clean(clip: Clip, options: TrackingOptions = DEFAULTS) -> Tracks:
    """Give `track_poses` what a study's run would have: the candidates, and the video and its flow if there is one."""
    tracked = track_poses(
        clip.candidates,
        clip.skeleton,
        flow_of(clip.video) if clip.video else NO_FLOW,
        replace(options, count=clip.count or options.count),
        time_s=np.arange(clip.frame_count) / clip.fps,
        images=(frame.rgb() for frame in read_frames(clip.video)) if clip.video else None,
        image_size=clip.image_size,
    )
    poses = tracked.poses
    shape = (clip.frame_count, poses.track.max(initial=0) + 1, len(clip.skeleton))
    points, origin = np.full((*shape, 2), np.nan, np.float32), np.full(shape, -1, np.int8)
    points[poses.frame, poses.track], origin[poses.frame, poses.track] = poses.points, poses.origin
    return Tracks(points, origin=origin, moments=[Moment(each.start, each.end) for each in tracked.moments])
