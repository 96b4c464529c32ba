"""NWB files with ndx-pose estimates.

They are read with h5py. pynwb is slow to import and builds every object in a file, so it fails on some whose poses are
valid, such as an estimate from before ndx-pose 0.4 that links two cameras.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses.pose_file import IMAGE_SIDES_NOTE, PoseFile, check_counts, checked_candidates
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries

_POINTS_PER_BLOCK = 2**19  # Blocks are large, since each takes a read from every series.
_LENGTH_UNIT = re.compile(r"[cmµu]?m|(centi|milli|micro)?met(er|re)s?|inch(es)?")
_DESCRIBED = re.compile(r"Keypoint (?P<keypoint>.+) from individual (?P<individual>.+)\.")  # As DeepLabCut writes it.


@dataclass(frozen=True)
class _Series:
    track: str
    """Empty if the file gives no identity."""
    keypoint: str
    times: Floats
    group: Any

    def read(self, rows: slice) -> Floats:
        """(rows, 3) x, y and confidence."""
        data = self.group["data"]
        points = hdf5.read(data, rows)[:, :2] * data.attrs.get("conversion", 1) + data.attrs.get("offset", 0)
        confidence = hdf5.read(self.group["confidence"], rows) if "confidence" in self.group else np.ones(len(points))
        return np.column_stack([points, confidence])


def has_poses(sample: Sample) -> bool:
    if "session_start_time" not in sample.hdf5_names:
        return False
    with hdf5.opened(sample.path) as file:
        return bool(_estimates(file))


def stored_video(file: Any) -> str | None:
    return next((name for estimate in _estimates(file) for name in _texts(estimate, "original_videos")), None)


def read_nwb(path: Path) -> PoseFile:
    with hdf5.opened(path) as file:
        estimates = _estimates(file)
        videos = {name for estimate in estimates for name in _texts(estimate, "original_videos")[:1]}
        if len(videos) > 1:
            raise UserError(f"{path}: it holds poses of {len(videos)} videos; a pose file describes one")
        subject = "".join(_texts(file, "general/subject/subject_id")) if len(estimates) == 1 else ""
        by_name = [_read_estimate(path, estimate, subject) for estimate in estimates]
        series = [one for named in by_name for one in named.values()]
        keypoints = tuple(dict.fromkeys(one.keypoint for one in series))
        image_sides = IMAGE_SIDES_NOTE in "".join(_texts(estimates[0], "description"))
        edges = _edges(estimates[0], {name: keypoints.index(one.keypoint) for name, one in by_name[0].items()})
        clocks = {id(one.times): one.times for one in series}  # Most series share one array.
        times = np.unique(np.concatenate(list(clocks.values())))
        frame, fps, timestamps = _frames(times, skips_frames=_texts(estimates[0], "source_software") == ["SLEAP"])
        if len({(one.track, one.keypoint) for one in series}) < len(series):
            raise UserError(f"{path}: it holds several estimates of one subject; keep one in a file")
        tracks = tuple(dict.fromkeys(one.track for one in series))
        check_counts(path, len(times) * len(tracks), len(keypoints))
        poses = PoseSeries(path, len(keypoints), _blocks(path, series, tracks, keypoints, times, frame))
    skeleton = Skeleton(keypoints, edges, sides="image" if image_sides else "subject")
    frame_count = int(frame.max(initial=-1)) + 1
    return PoseFile(skeleton, poses, tuple(filter(None, tracks)), frame_count, fps=fps, timestamps=timestamps)


def _blocks(
    path: Path, series: list[_Series], tracks: tuple[str, ...], keypoints: tuple[str, ...], times: Floats, frame: Ints
) -> Iterator[Candidates]:
    names = list(filter(None, tracks))
    identity = [names.index(track) if track else -1 for track in tracks]
    for part in hdf5.slices(len(times), _POINTS_PER_BLOCK // (len(tracks) * len(keypoints))) if len(times) else ():
        now = times[part]
        values = np.full((len(now), len(tracks), len(keypoints), 3), np.nan, np.float32)
        for one in series:
            rows = slice(np.searchsorted(one.times, now[0]), np.searchsorted(one.times, now[-1], "right"))
            place = np.searchsorted(now, one.times[rows]), tracks.index(one.track), keypoints.index(one.keypoint)
            values[place] = one.read(rows)
        poses, frames = values.reshape(-1, len(keypoints), 3), np.repeat(frame[part], len(tracks))
        yield checked_candidates(path, poses[..., :2], frames, poses[..., 2], identity=np.tile(identity, len(now)))


def _groups_with(group: Any, member: str) -> list[Any]:
    """The subgroups that have `member`. Members identify a type in every version of the extension."""
    return [child for child in group.values() if hasattr(child, "keys") and member in child]


def _series_of(estimate: Any) -> list[Any]:
    return _groups_with(estimate, "reference_frame")


def _estimates(file: Any) -> list[Any]:
    """The PoseEstimation groups. NWB's own Position also holds spatial series, but no skeleton or confidence."""
    places = [*file.get("processing", {}).values(), file.get("acquisition", {}), file.get("analysis", {})]
    groups = (group for place in places for group in place.values() if hasattr(group, "keys") and _series_of(group))
    return [group for group in groups if "nodes" in _skeleton_of(group) or _groups_with(group, "confidence")]


def _texts(group: Any, name: str) -> list[str]:
    return hdf5.texts(group[name]) if name in group else []


def _base_name(node: Any) -> str:
    return node.name.rpartition("/")[2]


def _skeleton_of(estimate: Any) -> Any:
    """The group that holds `nodes` and `edges`: a linked skeleton, or before ndx-pose 0.2 the estimate itself."""
    return next(iter(_groups_with(estimate, "nodes")), estimate)


def _edges(estimate: Any, index_of: dict[str, int]) -> tuple[tuple[int, int], ...]:
    skeleton = _skeleton_of(estimate)
    nodes = _texts(skeleton, "nodes")
    links = hdf5.read(skeleton["edges"]).reshape(-1, 2).tolist() if nodes and "edges" in skeleton else []
    named = [(nodes[parent], nodes[child]) for parent, child in links]
    return tuple((index_of[a], index_of[b]) for a, b in named if a in index_of and b in index_of)


def _read_estimate(path: Path, estimate: Any, subject: str) -> dict[str, _Series]:
    """The estimate's series by their names in the file, in the skeleton's order."""
    track = _base_name(estimate).removeprefix("track=")
    track = {"PoseEstimation": subject, "untracked": "", "untrack000": ""}.get(track, track)
    order = {node: place for place, node in enumerate(_texts(_skeleton_of(estimate), "nodes"))}
    groups = {_base_name(group): group for group in _series_of(estimate)}
    for group in groups.values():
        hdf5.refuse_links(group)
    check_counts(path, max((len(group["data"]) for group in groups.values()), default=0), len(groups))
    series = {}
    times: Floats = np.empty(0)
    for name in sorted(groups, key=lambda name: order.get(name, len(order))):
        group = groups[name]
        if _LENGTH_UNIT.fullmatch(unit := hdf5.text(group["data"].attrs.get("unit", "")).lower()):
            raise UserError(f"{path}: {name} is in {unit}; positions must be in pixels of the video")
        if not np.array_equal(own := _times(path, group), times):  # Equal clocks share one array.
            times = own
        described = _DESCRIBED.fullmatch(hdf5.text(group.attrs.get("description", "")))
        whose, keypoint = (described["individual"], described["keypoint"]) if described else (track, name)
        series[name] = _Series(whose, keypoint, times, group)
    return series


def _times(path: Path, series: Any) -> Floats:
    count = len(series["data"])
    if "timestamps" in series:
        times = hdf5.read(series["timestamps"])
    else:
        times = series["starting_time"][()] + np.arange(count) / float(series["starting_time"].attrs["rate"])
    if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise UserError(f"{path}: the timestamps of {_base_name(series)} do not always rise")
    if len(times) != count:
        raise UserError(f"{path}: {_base_name(series)} has {count:,} positions and {len(times):,} timestamps")
    return np.asarray(np.round(times, 9))


def _frames(times: Floats, skips_frames: bool) -> tuple[Ints, float | None, Floats | None]:
    """The frame of each of the sorted `times`, and the rate and timestamps that they give, if any.

    NWB has no frame numbers. Tools that do not know the rate write frame numbers in place of seconds.
    """
    step = np.diff(times).min(initial=np.inf)
    if (times == np.rint(times)).all() and (step == 1 or skips_frames):
        return times.astype(np.int64), None, None
    if len(times) < 2:
        return np.arange(len(times)), None, None
    if skips_frames:
        period = (times[-1] - times[0]) / np.rint(np.diff(times) / step).sum()
        if np.abs(times / period - np.rint(times / period)).max() < 0.1:
            return np.rint(times / period).astype(np.int64), 1 / period, None
    return np.arange(len(times)), float((len(times) - 1) / (times[-1] - times[0])), times - times[0]
