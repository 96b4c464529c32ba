"""A recording's pose files as one set of candidates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import extents, least_of_each, pairs_by_frame, pose_distances
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.poses import PoseFile, read_poses
from pose_pipeline.formats.poses.series import PoseSeries, spans

_WINDOWS_COMPARED, _POSES_COMPARED = 32, 12
_NEAR, _LEAST_SIZE_PX, _LEAST_AGREEMENT = 0.25, 40, 0.2
"""Two files show one animal if this share of its poses lie within `_NEAR` of its size, taken as 40 px or more."""


def read_ensemble(
    files: Sequence[Path], fit: Callable[[Path, PoseFile], PoseFile] = lambda _, poses: poses
) -> PoseFile:
    """All the files' poses, as one result. Each file is first passed through `fit`."""
    read = {file: fit(file, read_poses(file)) for file in files}
    files = [file for file, poses in read.items() if len(poses.series)] or files[:1]
    members: dict[Path, PoseFile] = {}
    for file in files:
        poses = _in_order_of(files[0], read[files[0]], file, read[file])
        if not any(_same_result(poses.series, member.series) for member in members.values()):
            members[file] = poses
    first = members[files[0]]
    if len(members) == 1:
        return first
    names = tuple(dict.fromkeys(name for member in members.values() for name in member.track_names))
    series = PoseSeries(files[0], len(first.skeleton), _merged(list(members.values()), names))
    return replace(first, series=series, track_names=names)


def _merged(members: Sequence[PoseFile], track_names: Sequence[str]) -> Iterator[Candidates]:
    identities = [np.array([*map(track_names.index, member.track_names), -1], np.int32) for member in members]
    networks = _networks([member.series for member in members])
    for span in spans(member.series for member in members):
        parts = [member.series.between(*span) for member in members]
        yield Candidates.concatenate(
            [
                replace(part, identity=identity[part.identity], network=np.full(len(part), network, np.int16))
                for network, part, identity in zip(networks, parts, identities, strict=True)
            ]
        )


def _networks(files: Sequence[PoseSeries]) -> list[int]:
    """Number the ensemble's networks. Files of different animals share a number, since they form one result."""
    numbers: list[int] = []
    for file in files:
        rivals = {number for number, earlier in zip(numbers, files, strict=False) if _share_animals(earlier, file)}
        numbers.append(next(number for number in count() if number not in rivals))
    return numbers


def _share_animals(one: PoseSeries, other: PoseSeries) -> bool:
    """Whether the poses of one file often lie on those of the other, weighted by confidence, in shared frames."""
    windows = list(spans([one, other]))
    agreed, weight = np.zeros(2), np.zeros(2)
    for span in windows[:: len(windows) // _WINDOWS_COMPARED + 1]:
        first, second = (each[each.rank < _POSES_COMPARED] for each in (one.between(*span), other.between(*span)))
        left, right = pairs_by_frame(first.frame, second.frame)
        size_px = np.maximum(np.maximum(extents(first.points)[left], extents(second.points)[right]), _LEAST_SIZE_PX)
        near = pose_distances(first.points[left], second.points[right], size_px) < _NEAR
        confidence = first.score[left] * second.score[right]
        for side, pose in enumerate((left, right)):
            best = least_of_each(pose, -confidence - near)
            agreed[side] += confidence[best] @ near[best]
            weight[side] += confidence[best].sum()
    return bool((agreed > _LEAST_AGREEMENT * weight).any())


def _in_order_of(first_file: Path, first: PoseFile, file: Path, poses: PoseFile) -> PoseFile:
    wanted, given = first.skeleton.keypoints, poses.skeleton.keypoints
    if differing := sorted(set(wanted) ^ set(given)):
        raise UserError(
            f"{first_file} and {file.name} have different keypoints ({', '.join(differing[:6])}); "
            f"choose among them in pose.yaml, with a pattern such as `detector: {{files: '*{file.name[-24:]}'}}`"
        )
    if given == wanted:
        return poses
    order = [given.index(name) for name in wanted]
    windows = (
        replace(own, points=own.points[:, order], confidence=own.confidence[:, order], pinned=own.pinned[:, order])
        for own in poses.series.windows()
    )
    return replace(poses, skeleton=first.skeleton, series=PoseSeries(file, len(order), windows))


def _same_result(one: PoseSeries, other: PoseSeries) -> bool:
    """Whether they hold the same points, in whatever order, as one result saved under two names does."""

    def agree(first: Candidates, second: Candidates) -> bool:
        return np.array_equal(first.frame, second.frame) and np.allclose(
            np.sort(first.points, axis=0), np.sort(second.points, axis=0), atol=0.01, equal_nan=True
        )

    return len(one) == len(other) and all(
        agree(one.between(*span), other.between(*span)) for span in spans([one, other])
    )
