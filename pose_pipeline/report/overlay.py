"""A clip's video with its skeletons, names and zones drawn on, to show whether the tracking is right."""

from collections.abc import Collection, Iterator
from itertools import count, pairwise, repeat
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Image, Ints
from pose_pipeline.core.files import when_free
from pose_pipeline.core.threads import map_ahead
from pose_pipeline.formats.video import Frame, read_frames, write_video
from pose_pipeline.report.lettering import undrawable
from pose_pipeline.report.painter import Painter
from pose_pipeline.report.scene import BLANK, Poses, Scene
from pose_pipeline.study.cache.signatures import fingerprint

VERSION = 3
"""Raise it when the drawing changes, so that videos are made again."""
_NOTE_FORMAT = 2
"""It is part of a note's first word, which says what a video shows. The later words say how that was drawn."""
_ON_GREY = "grey"
_FRAMES_PER_READ = 256


def update_overlay(scene: Scene, file: Path, threads: int = 1) -> None:
    """Write the video, unless the one that is there would be drawn the same, or has footage that is now gone."""
    outlines = scene.clip.settings.model_dump(mode="json", include={"zones", "arena"})
    shown = fingerprint([_NOTE_FORMAT, scene.open("poses").stamp.fingerprint, outlines])
    wanted = [shown, fingerprint([VERSION, undrawable(scene.names)]), *([] if scene.clip.video else [_ON_GREY])]
    note = _note_of(file)
    found = note.read_text().split() if file.exists() and note.exists() else []
    if found != wanted and not (scene.clip.is_gone and found[:1] == [shown] and _ON_GREY not in found):
        note.unlink(missing_ok=True)
        write_video(file, overlay_frames(scene, threads), scene.facts["fps"], crf=27, preset="ultrafast")
        note.write_text(" ".join(wanted))


def remove_other_overlays(folder: Path, keys: Collection[str]) -> None:
    """Remove the videos that were drawn for clips other than `keys`. A video without a note is not the report's."""
    for file in folder.glob("*.mp4"):
        if file.stem not in keys and _note_of(file).is_file():
            when_free(file.unlink)
            _note_of(file).unlink()


def _note_of(file: Path) -> Path:
    return file.with_name(f".{file.stem}")


def overlay_frames(scene: Scene, threads: int = 1) -> Iterator[Image]:
    """Every frame in RGB, so that the video's frame numbers are the recording's."""
    painter, analysed = Painter(scene), range(*scene.facts["analysed"])
    time_s = np.asarray(scene.open("frames").read(["time_s"])[0])

    def paint(job: tuple[int, tuple[Poses, Ints], Frame | None]) -> Image:
        index, (poses, tag_corners), frame = job
        remark = "" if index in analysed else "   not analysed"
        clock = f"frame {index}   {time_s[index]:.2f} s{remark}"
        return painter.paint(frame.rgb() if frame else BLANK, poses, tag_corners, clock)

    frames = read_frames(scene.clip.video) if scene.clip.video else repeat(None)
    tagged = ((poses, painter.place_tags(poses)) for poses in _poses_by_frame(scene))
    return map_ahead(paint, zip(count(), tagged, frames), threads)


def _poses_by_frame(scene: Scene) -> Iterator[Poses]:
    for start in range(0, scene.facts["frame_count"], _FRAMES_PER_READ):
        stop = min(start + _FRAMES_PER_READ, scene.facts["frame_count"])
        poses = scene.poses(start, stop)
        for first, last in pairwise(np.searchsorted(poses.frame, np.arange(start, stop + 1))):
            yield poses[first:last]
