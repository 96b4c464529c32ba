"""A clip's video with its skeletons, names and zones drawn on, to show whether the tracking is right."""

from collections.abc import Iterator
from itertools import count, pairwise, repeat
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.threads import map_ahead
from pose_pipeline.formats.video import Frame, read_frames, write_video
from pose_pipeline.report.painter import Painter
from pose_pipeline.report.scene import BLANK, Poses, Scene
from pose_pipeline.study.cache.signatures import fingerprint

VERSION = 2
"""Raise it when the drawing changes, so that videos are made again."""
_FRAMES_PER_READ = 256


def update_overlay(scene: Scene, file: Path, threads: int = 1) -> None:
    """Write the video, unless the one that is there shows the same poses and outlines."""
    shown = scene.clip.settings.model_dump(mode="json", include={"zones", "arena"})
    wanted, note = fingerprint([VERSION, scene.open("poses").stamp.fingerprint, shown]), file.with_name(f".{file.stem}")
    if not (file.exists() and note.exists() and note.read_text() == wanted):
        note.unlink(missing_ok=True)
        write_video(file, overlay_frames(scene, threads), scene.facts["fps"], crf=27, preset="ultrafast")
        note.write_text(wanted)


def overlay_frames(scene: Scene, threads: int = 1) -> Iterator[Image]:
    """Every frame in RGB, so that the video's frame numbers are the recording's."""
    painter, analysed = Painter(scene), range(*scene.facts["analysed"])
    time_s = np.asarray(scene.open("frames").read(["time_s"])[0])

    def paint(job: tuple[int, Poses, Frame | None]) -> Image:
        index, poses, frame = job
        remark = "" if index in analysed else "   not analysed"
        return painter.paint(frame.rgb() if frame else BLANK, poses, f"frame {index}   {time_s[index]:.2f} s{remark}")

    frames = read_frames(scene.clip.video) if scene.clip.video else repeat(None)
    return map_ahead(paint, zip(count(), _poses_by_frame(scene), frames), threads)


def _poses_by_frame(scene: Scene) -> Iterator[Poses]:
    for start in range(0, scene.facts["frame_count"], _FRAMES_PER_READ):
        stop = min(start + _FRAMES_PER_READ, scene.facts["frame_count"])
        poses = scene.poses(start, stop)
        for first, last in pairwise(np.searchsorted(poses.frame, np.arange(start, stop + 1))):
            yield poses[first:last]
