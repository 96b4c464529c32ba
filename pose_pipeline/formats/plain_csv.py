"""The plain CSV: `frame,keypoint,x,y`, with an optional `confidence`, and `track` or `instance`."""

from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.pose_file import HIGHEST_CONFIDENCE, PoseFile, check_counts, checked_candidates
from pose_pipeline.formats.sample import Sample
from pose_pipeline.formats.spreadsheet import Sheet, read_sheet

COLUMNS = ("frame", "keypoint", "x", "y")


def is_plain_csv(sample: Sample) -> bool:
    """A header that has `keypoint` and lacks one of the other columns is meant as one too."""
    return sample.has_header(lambda names: "keypoint" in names and len(set(COLUMNS) & set(names)) >= 3)


def read_plain_csv(path: Path) -> PoseFile:
    sheet = read_sheet(path, COLUMNS, measured=("x", "y", "confidence"))
    if not len(sheet):
        raise UserError(f"{path}: there are no rows under the header")
    frame = sheet.integers("frame")
    keypoints, keypoint = sheet.categories("keypoint", required=True)
    unnamed = ((), np.full(len(sheet), -1))
    track_names, track = sheet.categories("track") if "track" in sheet else unnamed
    _, instance = sheet.categories("instance") if "instance" in sheet else unnamed
    xy = np.column_stack([sheet.numbers("x"), sheet.numbers("y")])
    belief = sheet.numbers("confidence") if "confidence" in sheet else np.ones(len(sheet))
    for wrong, complaint in (
        (frame < 0, "the frame is negative; frames count from 0"),
        (np.isnan(xy).sum(axis=1) == 1, "only one of x and y is given"),
        ((belief < 0) | (belief > HIGHEST_CONFIDENCE), "confidence must be from 0 to 1"),
    ):
        if wrong.any():
            raise sheet.error(wrong.argmax(), complaint)
    pose, first_row = _group(frame, track, instance)
    check_counts(path, len(first_row), len(keypoints))
    _refuse_repeats(sheet, pose, keypoints, keypoint)
    points = np.full((len(first_row), len(keypoints), 2), np.nan)
    confidence = np.zeros(points.shape[:2])
    points[pose, keypoint], confidence[pose, keypoint] = xy, belief
    image_sides = "sides" in sheet and sheet.categories("sides")[0] == ("image",)
    return PoseFile(
        Skeleton(keypoints, sides="image" if image_sides else "subject"),
        checked_candidates(path, points, frame[first_row], confidence, identity=track[first_row]),
        track_names,
    )


def _group(*keys: Ints) -> tuple[Ints, Ints]:
    """Each row's group among the rows with equal `keys`, and each group's first row."""
    order = np.lexsort(keys[::-1])
    starts = np.ones(len(order), bool)
    starts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(starts) - 1
    return group, order[starts]


def _refuse_repeats(sheet: Sheet, pose: Ints, keypoints: tuple[str, ...], keypoint: Ints) -> None:
    """One keypoint twice in a pose, or under two spellings in the file."""
    point, first_row = _group(pose * len(keypoints) + keypoint)
    if len(first_row) < len(point):
        row = int((first_row[point] != np.arange(len(point))).argmax())
        raise sheet.error(
            row, f"a second {keypoints[keypoint[row]]} in one pose; tell a frame's poses apart by track or instance"
        )
    spelled: dict[str, int] = {}
    for index, name in enumerate(keypoints):
        other = spelled.setdefault(name.casefold(), index)
        if other != index and not np.isin(pose[keypoint == index], pose[keypoint == other]).any():
            raise sheet.error(int((keypoint == index).argmax()), f"{name!r} is spelled {keypoints[other]!r} above")
