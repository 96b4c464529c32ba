"""One subject in several calibrated cameras, with each view cleaned alone.

A view's truth is triangulated from the other views' uncleaned points, where those agree with each other.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses import read_poses
from testbed.cleaning.cameras import Camera, read_anipose, read_qualisys, reprojection_px, triangulate
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, Truth, single_subject
from testbed.cleaning.matching import matched
from testbed.cleaning.measures import mean_of, tolerance_of
from testbed.paths import DATA

MOUSE, FLY, PERSON = (DATA / "cameras" / name for name in ("mouse-4cam", "fly-3cam", "person-4cam"))
AGREEMENT = 0.35
"""The other views agree if each lies within this share of its tolerance from their triangulated point."""
MOST_GAIN = 2.0
"""A view has no truth if the others are so close together that their noise reaches it magnified more than this."""
FLY_FPS = 250
"""The files state no rate, so this one is assumed."""
BODY_25B = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
    "upper_neck",
    "head_top",
    *(f"{side}_{part}" for side in ("left", "right") for part in ("big_toe", "small_toe", "heel")),
)
Rig = Mapping[str, Camera]


@cache
def rig(folder: Path) -> Rig:
    if folder == PERSON:
        return {f"cam{number:02}": each for number, each in enumerate(read_qualisys(folder / "Calib.qca.txt"), 1)}
    return read_anipose(folder / ("calibration.aniposelib-0.8.0.toml" if folder == MOUSE else "calibration.toml"))


def _with_truth(cameras: Rig, *networks: Sequence[Clip]) -> list[Clip]:
    """Give a truth to each network's views, which are in the rig's order. It comes from the networks' median."""
    pixels = np.median([[view.given.points for view in views] for views in networks], axis=0)
    lenses = list(cameras.values())
    tolerances = np.array([tolerance_of(each) for each in pixels])
    truths = []
    for index, lens in enumerate(lenses):
        others, seen = lenses[:index] + lenses[index + 1 :], np.delete(pixels, index, axis=0)
        points = lens.project(triangulate(others, seen))
        nudges = np.random.default_rng(0).normal(size=seen.shape)
        moves = lens.project(triangulate(others, seen + nudges)) - points
        if np.nanmean(np.abs(moves)) > MOST_GAIN * np.abs(nudges).mean():
            points[:] = np.nan
        limits = AGREEMENT * np.delete(tolerances, index)[:, None, None, None]
        points[(reprojection_px(others, seen) > limits).any(axis=0)] = np.nan
        truths.append(Truth(points, float(tolerances[index])))
    return [
        replace(view, truth=truth, image_size=lens.size)
        for views in networks
        for view, truth, lens in zip(views, truths, lenses, strict=True)
    ]


def _view(name: str, file: Path, fps: float, video: Path | None = None, fitting: bool = True) -> Clip:
    poses = read_poses(file)
    given = single_subject(poses.candidates, int(poses.candidates.frame.max()) + 1)
    return Clip(name, poses.candidates, poses.skeleton, fps, given, video=video, fitting=fitting)


@cache
def mouse_clips() -> list[Clip]:
    views = [
        _view(name, MOUSE / name / f"minimal_{name}_proofread.slp", 30, MOUSE / name / f"minimal_{name}.mp4")
        for name in rig(MOUSE)
    ]
    return _with_truth(rig(MOUSE), views)


@cache
def fly_clips() -> list[Clip]:
    networks = []
    for network in range(3):
        files = {name: next(FLY.glob(f"*{name}*rng={network}.csv")) for name in rig(FLY)}
        views = [
            _view(f"{name} network {network}", file, FLY_FPS, fitting=network == 0) for name, file in files.items()
        ]
        networks.append(views)
    return _with_truth(rig(FLY), *networks)


@cache
def person_clips() -> list[Clip]:
    return _with_truth(rig(PERSON), [_person(name) for name in rig(PERSON)])


def _person(camera: str) -> Clip:
    """The files were renamed, so `read_poses` does not know them for OpenPose's, and they are read here."""
    files = sorted((PERSON / "pose" / f"{camera}_json").glob("*.json"))
    people = [[each["pose_keypoints_2d"] for each in json.loads(file.read_text())["people"]] for file in files]
    values = np.array([pose for poses in people for pose in poses]).reshape(-1, len(BODY_25B), 3)
    frame = np.repeat(np.arange(len(files)), [len(poses) for poses in people])
    points = np.where(values[..., 2:] > 0, values[..., :2], np.nan)
    candidates = Candidates.of(points, frame=frame, confidence=values[..., 2])
    given, video = single_subject(candidates, len(files)), PERSON / "videos" / f"{camera}.mp4"
    return Clip(camera, candidates, Skeleton(BODY_25B), 60, given, video=video)


def figures(folder: Path, clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """Triangulate the cleaned views together, on the input's points. A dropped point keeps its place in the input."""
    pixels = []
    for clip, result in zip(clips, results, strict=True):
        assert clip.truth is not None
        before = clip.given.points
        after = matched(result.points, replace(clip.truth, points=before))
        pixels.append(np.where(np.isnan(after) | np.isnan(before), before, after))
    lenses = list(rig(folder).values())
    errors = [reprojection_px(lenses, each) for each in np.split(np.array(pixels), len(clips) // len(lenses))]
    return {"reprojection px": mean_of(errors), "median reprojection px": float(np.nanmedian(errors))}


SETS = [
    DataSet(folder.name, clips, partial(figures, folder))
    for folder, clips in ((MOUSE, mouse_clips), (FLY, fly_clips), (PERSON, person_clips))
]
