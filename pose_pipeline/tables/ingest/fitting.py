"""Fitting a pose file to its video. What the files state is applied, and then the poses are held against the pixels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from pose_pipeline.algorithms.registration.causes import fits, misfit
from pose_pipeline.algorithms.registration.moves import Evidence
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.formats.poses import PoseFile
from pose_pipeline.formats.poses.deeplabcut_crop import crop_corner
from pose_pipeline.formats.suffixes import numbered_images
from pose_pipeline.formats.video import read_frames
from pose_pipeline.study.clip import Clip

_LENGTH_SLACK = 0.005
"""Tools count a video's frames differently, by a few at its end."""
_SPARSE = 1.1
"""A table's rate and its video's can differ by less than this factor through rounding alone."""
_MOST_OUTSIDE = 0.25
_POSES_SAMPLED = 1024
_BLANK_GREY_LEVELS = 4


@dataclass(frozen=True)
class Video:
    width: int
    height: int
    frame_count: int
    flow: FlowSource


@dataclass
class Fitter:
    clip: Clip
    video: Video | None
    decisions: list[str] = field(default_factory=list)
    """A sentence for each change that was made to the files' poses."""

    def __call__(self, file: Path, poses: PoseFile) -> PoseFile:
        poses = self._in_pixels(file, poses)
        if self.video:
            poses = self._from_frame_0(self._by_time(self._by_image(poses), self.video), self.video)
        poses = self._uncropped(file, poses)
        return self._checked(file, poses, self.video) if self.video else poses

    def _in_pixels(self, file: Path, poses: PoseFile) -> PoseFile:
        points = _sample(poses).points
        values = points[np.isfinite(points)]
        if not (len(values) and np.quantile(np.abs(values), 0.95) < 1.5 and np.mean(values % 1 > 0) > 0.5):
            return poses
        if not (size := (self.video.width, self.video.height) if self.video else poses.size):
            raise UserError(
                f"{file}: its coordinates run from 0 to 1; put its video beside it to turn them into pixels"
            )
        self.decisions.append("coordinates from 0 to 1 are turned into pixels")
        return _changed(poses, lambda own: replace(own, points=own.points * np.array(size, np.float32)))

    def _by_image(self, poses: PoseFile) -> PoseFile:
        """In a folder of images, an image's frame is its place, whatever number its name has."""
        assert self.clip.video
        place = {image.name: index for index, image in enumerate(numbered_images(self.clip.video))}
        named = sorted((frame, PureWindowsPath(name).name) for frame, name in poses.images.items())
        if not (named and all(name in place for _, name in named)):
            return poses
        old, new = np.array([(frame, place[name]) for frame, name in named]).T
        return replace(_renumbered(poses, old, new), frame_count=None)

    def _by_time(self, poses: PoseFile, video: Video) -> PoseFile:
        """A table that gives only times has a row for every frame, or else for the frames at those times."""
        assert self.clip.video
        if (old := poses.timed_frames) is None or not len(old):
            return poses
        fps = self.clip.metadata.fps or next(read_frames(self.clip.video)).nominal_fps or self.clip.settings.video.fps
        new = np.arange(len(old))
        if len(old) != video.frame_count:
            frames_per_row = fps / poses.row_rate if fps and poses.row_rate else 1
            new = np.rint(old * frames_per_row).astype(old.dtype)
            if frames_per_row < _SPARSE or new[-1] > video.frame_count:
                return poses
            self.decisions.append(f"by its times, the table has a row for one frame in {frames_per_row:.3g}")
        return replace(_renumbered(poses, old, new), last_row=int(new[-1]))

    def _from_frame_0(self, poses: PoseFile, video: Video) -> PoseFile:
        if max(poses.last_row, poses.series.last_frame) != video.frame_count or len(poses.series.between(0, 1)):
            return poses
        self.decisions.append("frames are counted from 1 in the pose file, and from 0 in the tables")
        return replace(_changed(poses, lambda own: replace(own, frame=own.frame - 1)), frame_count=None)

    def _uncropped(self, file: Path, poses: PoseFile) -> PoseFile:
        if not ((meta := self.clip.crop_files.get(file)) and any(corner := crop_corner(meta))):
            return poses
        moved = _changed(poses, lambda own: replace(own, points=own.points + np.array(corner, np.float32)))
        # A lab's own script may have added the corner already.
        if self.video and _misfit(moved, self.video) and not _misfit(poses, self.video):
            return poses
        self.decisions.append("DeepLabCut analysed a crop, so ({:g}, {:g}) is added to every point".format(*corner))
        return moved

    def _checked(self, file: Path, poses: PoseFile, video: Video) -> PoseFile:
        evidence = _evidence(poses, video)
        cause = misfit(evidence, (video.width, video.height))
        stated = _stated_misfit(poses, video, is_confirmed=fits(evidence))
        doubt = stated and f"made from another video? {stated}"
        if cause and not self._is_blank():
            doubt = f"its poses do not fit the video. The likely cause is {cause}" + (f". {stated}" if stated else "")
        if doubt and self.clip.settings.detector.check_fit is not False:
            raise UserError(f"{file}: {doubt}. If the file is right, set `detector: {{check_fit: false}}` for it")
        last = poses.series.last_frame
        if _outlasts(poses, video):
            self.decisions.append("the poses after the video's end are left out")
        return poses if last < video.frame_count else _changed(poses, lambda own: own.between(0, video.frame_count))

    def _is_blank(self) -> bool:
        """A picture of one grey stands in for a video, and says nothing about the poses."""
        assert self.clip.video
        return all(np.ptp(frame.grey()) <= _BLANK_GREY_LEVELS for frame in read_frames(self.clip.video))


def _evidence(poses: PoseFile, video: Video) -> Evidence:
    return Evidence.of(poses.series.windows(), video.flow, video.frame_count)


def _misfit(poses: PoseFile, video: Video) -> bool:
    return bool(misfit(_evidence(poses, video), (video.width, video.height)) or _stated_misfit(poses, video, True))


def _stated_misfit(poses: PoseFile, video: Video, is_confirmed: bool) -> str | None:
    """What shows without the pixels. A file may end early, and may outlast a video that the pixels confirm."""
    width, height, count = video.width, video.height, video.frame_count
    if poses.size and tuple(poses.size) != (width, height):
        stated = "{}×{}".format(*poses.size)
        return f"Its frames are {stated}, and the video's are {width}×{height}"
    if _outlasts(poses, video) and not is_confirmed:
        return f"It covers {poses.series.last_frame + 1:,} frames, and the video has {count:,}"
    some = _sample(poses)
    x, y = some.points[some.confidence >= 0.5].T
    if (
        len(x)
        and (outside := np.mean((np.abs(x / width - 0.5) > 0.55) | (np.abs(y / height - 0.5) > 0.55))) > _MOST_OUTSIDE
    ):
        return f"{outside:.0%} of its points lie outside the video's {width}×{height} frame"
    return None


def _outlasts(poses: PoseFile, video: Video) -> bool:
    return poses.series.last_frame >= video.frame_count + max(2, _LENGTH_SLACK * video.frame_count)


def _sample(poses: PoseFile) -> Candidates:
    return poses.series.every(len(poses.series) // _POSES_SAMPLED + 1)


def _renumbered(poses: PoseFile, old: Ints, new: Ints) -> PoseFile:
    return _changed(poses, lambda own: replace(own, frame=new[np.searchsorted(old, own.frame)]))


def _changed(poses: PoseFile, change: Callable[[Candidates], Candidates]) -> PoseFile:
    landmarks = poses.landmarks and _changed(poses.landmarks, change)
    return replace(poses, series=poses.series.mapped(change), landmarks=landmarks)
