"""A recording's pose files as one set of candidates, checked against its video."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.pose_file import PoseFile
from pose_pipeline.formats.poses import read_poses

_LENGTH_SLACK = 0.005
"""Tools count a video's frames differently, by a few at its end."""
_MOST_OUTSIDE = 0.25


def read_ensemble(files: Sequence[Path], video: tuple[int, int, int] | None = None) -> PoseFile:
    """All the files' poses, each file as one `network`. `video` is the width, height and frame count they must fit."""
    members: dict[Path, PoseFile] = {}
    for file in files:
        poses = read_poses(file)
        if video:
            poses = _fitted(file, poses, *video)
        if members:
            poses = _in_order_of(files[0], members[files[0]], file, poses)
        if not any(_same_result(poses.candidates, member.candidates) for member in members.values()):
            members[file] = poses
    names = list(dict.fromkeys(name for member in members.values() for name in member.track_names))
    parts = []
    for network, member in enumerate(members.values()):
        identities = np.array([*map(names.index, member.track_names), -1], np.int32)[member.candidates.identity]
        parts.append(
            replace(member.candidates, identity=identities, network=np.full_like(identities, network, np.int16))
        )
    candidates = Candidates.concatenate(parts)
    limits.check_limit(
        files[0], "poses in one frame", int(candidates.rank.max(initial=0)) + 1, limits.CANDIDATES_PER_FRAME
    )
    return replace(members[files[0]], candidates=candidates, track_names=tuple(names))


def _fitted(file: Path, poses: PoseFile, width: int, height: int, frame_count: int) -> PoseFile:
    def mismatch(what: str) -> UserError:
        return UserError(f"{file}: made from another video? {what}")

    slack = max(2, _LENGTH_SLACK * frame_count)
    last = int(poses.candidates.frame.max(initial=0))
    if last >= frame_count + slack or (poses.frame_count and poses.frame_count < frame_count - slack):
        raise mismatch(f"It covers {max(poses.frame_count or 0, last + 1):,} frames, and the video has {frame_count:,}")
    if poses.size and tuple(poses.size) != (width, height):
        raise mismatch(f"Its frames are {poses.size[0]}×{poses.size[1]}, and the video's are {width}×{height}")
    sure = poses.candidates.points[poses.candidates.confidence >= 0.5]
    outside = (np.abs(sure / (width, height) - 0.5) > 0.55).any(axis=1)
    if len(sure) and outside.mean() > _MOST_OUTSIDE:
        raise mismatch(f"{outside.mean():.0%} of its points lie outside the video's {width}×{height} frame")
    return replace(poses, candidates=poses.candidates.between(0, frame_count))


def _in_order_of(first_file: Path, first: PoseFile, file: Path, poses: PoseFile) -> PoseFile:
    wanted, given = first.skeleton.keypoints, poses.skeleton.keypoints
    if differing := sorted(set(wanted) ^ set(given)):
        raise UserError(
            f"{first_file} and {file.name} have different keypoints ({', '.join(differing[:6])}); "
            f"choose among them in pose.yaml, with a pattern such as `detector: {{files: '*{file.name[-24:]}'}}`"
        )
    order, own = [given.index(name) for name in wanted], poses.candidates
    reordered = replace(
        own, points=own.points[:, order], confidence=own.confidence[:, order], pinned=own.pinned[:, order]
    )
    return replace(poses, skeleton=first.skeleton, candidates=reordered)


def _same_result(one: Candidates, other: Candidates) -> bool:
    """Whether they hold the same points, in whatever order, as one result saved under two names does."""
    if not np.array_equal(one.frame, other.frame):
        return False
    first, second = (np.sort(each.points, axis=0) for each in (one, other))
    return np.allclose(first, second, atol=0.01, equal_nan=True)
