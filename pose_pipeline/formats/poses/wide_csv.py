"""A table with columns for each keypoint, such as `nose_x`, `xHead` or `x1`. SLEAP, MediaPipe scripts and centroid
trackers write these. A row is one subject's pose, or holds several side by side, as in `inst0.nose.x`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import LONE_KEYPOINT, Skeleton
from pose_pipeline.formats.poses.columns import SCORES, SYNONYMS
from pose_pipeline.formats.poses.frame_numbers import frames_at, frames_per_second
from pose_pipeline.formats.poses.human_skeletons import numbered_landmarks
from pose_pipeline.formats.poses.pose_file import (
    PoseFile,
    check_counts,
    check_one_video,
    checked_candidates,
    is_placeholder,
)
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.spreadsheet.cells import column_name, column_names, from_text
from pose_pipeline.formats.spreadsheet.header import Header, checked, find_header
from pose_pipeline.formats.spreadsheet.sheet import Sheet
from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES
from pose_pipeline.formats.text import opened_text

_MEASURE = "|".join(("x", "y", "z", *SCORES))
_UNIT = r"(?:[_\s]*\(?(?:px|pixels?)\)?)?"
_SPELLINGS = [
    re.compile(rf"(?P<name>.+?)[._:\s-]+(?P<measure>{_MEASURE}){_UNIT}", re.IGNORECASE),
    re.compile(rf"(?P<measure>{_MEASURE})(?:[._:\s-]+|(?=\d)|(?-i:(?<=[a-z])(?=[A-Z])))(?P<name>.+?){_UNIT}", re.I),
    re.compile(r"(?P<name>.*[a-z\d])(?P<measure>[XYZ])"),
]
_NOT_A_PLACE = re.compile(
    r"(^|[\W_])(v|d|a|vel|velocity|speed|acc|accel|acceleration|delta|diff|min|max|std|mean|scale|size|[cm]?m)([\W_]|$)",
    re.IGNORECASE,
)
_SOURCES = ("file", "filename", "path")
_FOUND = ("detected", "found")
_NO_COLUMN = -1
_MOST_PLACES = 24
"""A table with no frames or times, and no more rows than this, lists places and not poses."""


@dataclass(frozen=True)
class _Layout:
    keypoints: tuple[str, ...]
    subjects: list[str]
    """What the titles of each pose in a row start with. It is empty where a row is one pose."""
    columns: Ints
    """(subjects, K, 3) the column of each x, y and score."""


def is_sleap_csv(sample: Sample) -> bool:
    return bool(sample.header(lambda names: "frame_idx" in names and any(name.endswith(".x") for name in names)))


def is_wide_csv(sample: Sample) -> bool:
    """Whether it has points. A list of stills, or of places such as a zone's corners, does not count."""
    header = sample.header(_has_points, by_titles=True)
    names = set(column_names(header.rows[-1], SYNONYMS)) if header else set()
    if not header or names & {"coords", "keypoint", "image", "name", "zone", "roi"}:
        return False
    is_long = sample.text.count("\n") > header.line_count + _MOST_PLACES or sample.is_cut
    return bool(names & {"frame", "time"}) or (is_long and not names.intersection(_SOURCES))


def read_wide_csv(path: Path) -> PoseFile:
    with opened_text(path) as text:
        found = find_header(path, text, _has_points, by_titles=True)
    if not found:
        raise UserError(f"{path}: no keypoint has a column for both x and y")
    header = checked(replace(found, synonyms=SYNONYMS))
    layout = _layout(header, is_sleaps := "frame_idx" in found.names)
    check_counts(path, len(layout.subjects), len(layout.keypoints))
    given = layout.columns != _NO_COLUMN
    series, track_names, videos = PoseSeries(path, len(layout.keypoints)), dict[str, int](), dict[str, int]()
    last_row, clock = -1, list[tuple[Ints, Floats]]()
    for frame, sheet in _blocks(header, layout):
        values = np.ones((len(sheet), *given.shape), np.float32)
        values[:, given] = sheet.matrix(layout.columns[given].tolist())
        values[:, ~given[..., 0]] = np.nan
        values = values.reshape(-1, *given.shape[1:])
        is_missing = is_placeholder(values) | np.repeat(_not_found(sheet), len(layout.subjects))[:, None]
        points, scores = np.where(is_missing[..., None], np.nan, values[..., :2]), values[..., 2]
        identity = np.column_stack([_tracks(sheet, subject, track_names) for subject in layout.subjects]).ravel()
        pinned = np.isnan(scores) & is_sleaps  # SLEAP gives no score to a point that a person placed.
        frames = np.repeat(frame, len(layout.subjects))
        series.add(checked_candidates(path, points, frames, scores, identity=identity, pinned=pinned))
        last_row = int(frame.max(initial=last_row))
        if "time" in sheet and sheet.is_numeric("time"):
            clock.append((frame, sheet.numbers("time")))
        if source := next((name for name in ("video_path", *_SOURCES) if name in sheet), None):
            sheet.codes(source, videos)
    check_one_video(path, sum(Path(name).suffix.lower() not in IMAGE_SUFFIXES for name in videos))
    skeleton = numbered_landmarks(layout.keypoints, "z" in _measures(header.rows[-1])[layout.keypoints[0]])
    poses = PoseFile(skeleton or Skeleton(layout.keypoints), series, tuple(track_names), last_row=last_row)
    return _with_clock(poses, header, *map(np.concatenate, zip(*clock, strict=True))) if clock else poses


def _with_clock(poses: PoseFile, header: Header, frames: Ints, times: Floats) -> PoseFile:
    fps = frames_per_second(header.rows[-1][header.index_of["time"]], frames, times)
    return replace(poses, row_rate=fps, timed_frames=None if "frame" in header.index_of else np.unique(frames))


def _not_found(sheet: Sheet) -> Bools:
    """The rows whose tracker says that it saw nothing, and only repeats its last position."""
    if not (column := next((name for name in _FOUND if name in sheet), None)):
        return np.zeros(len(sheet), bool)
    answers: dict[str, int] = {}
    codes = sheet.codes(column, answers)
    return np.isin(codes, [code for answer, code in answers.items() if answer.lower() in ("false", "0", "0.0", "no")])


def _has_points(titles: list[str]) -> bool:
    return any({"x", "y"} <= set(own) for own in _measures(titles).values())


def _measures(titles: list[str]) -> dict[str, dict[str, int]]:
    """The columns of each name's `x`, `y`, `z` and `score`."""
    plain = column_names(titles, SYNONYMS)
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for index, title in enumerate(map(from_text, titles)):
        if plain[index] in ("x", "y", "confidence"):
            name, measure = LONE_KEYPOINT, plain[index]
        elif match := next(filter(None, (spelling.fullmatch(title) for spelling in _SPELLINGS)), None):
            name, measure = match["name"], match["measure"].lower()
        else:
            continue
        found[name].setdefault("score" if measure in SCORES else measure, index)
    return found


def _layout(header: Header, is_sleaps: bool) -> _Layout:
    titles = header.rows[-1]
    named = {name: own for name, own in _measures(titles).items() if {"x", "y"} & set(own)}
    for name, own in named.items():
        if is_sleaps and not {"x", "y"} <= set(own):
            raise UserError(f"{header.path}: no column is headed {name}.{'y' if 'x' in own else 'x'}")
    points = {name: own for name, own in named.items() if {"x", "y"} <= set(own)}
    places = {name: own for name, own in points.items() if is_sleaps or not _NOT_A_PLACE.search(name)}
    if not places:
        raise UserError(f"{header.path}: its x and y columns ({', '.join(points)}) are not positions in pixels")
    subjects = [title.removesuffix(".track_score") for title in titles if title.endswith(".track_score")] or [""]
    starts = [f"{subject}." if subject else "" for subject in subjects]
    keypoints = dict.fromkeys(name.removeprefix(start) for start in starts for name in places if name.startswith(start))
    columns = [
        [
            [places.get(start + name, {}).get(measure, _NO_COLUMN) for measure in ("x", "y", "score")]
            for name in keypoints
        ]
        for start in starts
    ]
    return _Layout(tuple(keypoints), subjects, np.array(columns))


def _blocks(header: Header, layout: _Layout) -> Iterator[tuple[Ints, Sheet]]:
    """Each block with its rows' frames: from their own column, or else from their times, or else from their order."""
    from pose_pipeline.formats.spreadsheet.blocks import read_blocks

    measured = {header.names[index] for index in layout.columns.flat if index != _NO_COLUMN}
    key = next((name for name in ("frame", "time") if name in header.index_of), None)
    if key is None and "track" in header.index_of:
        raise UserError(f"{header.path}: it names tracks, but no column is headed frame or time")

    def sheets() -> Iterator[Sheet]:
        return read_blocks(header, header.index_of[key] if key else None, measured, short_rows_allowed=False)

    if key == "frame":
        yield from ((sheet.integers("frame"), sheet) for sheet in sheets())
        return
    timed = frames_at(np.concatenate([sheet.numbers("time", required=True) for sheet in sheets()])) if key else None
    above = 0
    for sheet in sheets():
        row, above = np.arange(above, above + len(sheet)), above + len(sheet)
        yield row if timed is None else timed[row], sheet


def _tracks(sheet: Sheet, subject: str, names: dict[str, int]) -> Ints:
    if (column := column_name(f"{subject}.track") if subject else "track") in sheet:
        return sheet.codes(column, names)
    return np.full(len(sheet), names.setdefault(subject, len(names)) if subject else -1)
