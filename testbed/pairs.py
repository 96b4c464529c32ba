"""Every real video that has a pose file, and the ways in which a file can fail to fit its video."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import extents
from pose_pipeline.algorithms.registration.causes import misfit
from pose_pipeline.algorithms.registration.moves import Evidence
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.cleaning.cache import flow_of
from testbed.paths import DATA

LEAST_POSES = 25
"""A file with fewer holds a few labelled frames, and no movement."""
TRAVELLING = ("mice-pair-homecage", "mouse-openfield", "person-4cam")
"""Poses for a swap come from these sets. Those of an animal at rest pass on any video."""


@dataclass(frozen=True)
class Pair:
    group: str
    video: Path
    poses: Candidates
    size: tuple[int, int]


def real_pairs(wanted: Callable[[str], bool]) -> Iterator[Pair]:
    for group, video, file in _files():
        if wanted(group) and len(poses := read_poses(file).candidates) >= LEAST_POSES:
            first = next(read_frames(video))
            yield Pair(group, video, poses, (first.width, first.height))


def _files() -> Iterator[tuple[str, Path, Path]]:
    for folder in sorted((DATA / "animals").iterdir()):
        files = [
            file for pattern in ("*.slp", "predictions/*", "tracking.txt") for file in sorted(folder.glob(pattern))
        ]
        yield from ((folder.name, video, file) for video in folder.rglob("*.mp4") for file in files)
    for video in sorted((DATA / "cameras" / "mouse-4cam").rglob("*.mp4")):
        yield "mouse-4cam", video, video.with_name(f"{video.stem}_proofread.slp")
    for video in sorted((DATA / "cameras" / "person-4cam").rglob("*.mp4")):
        yield "person-4cam", video, video.parents[1] / "pose" / f"{video.stem}_json"
    people = DATA / "people" / "jhmdb"
    for split in ("train", "test"):
        for file in sorted((people / "mediapipe" / split).glob("*.csv")):
            name = file.name.partition(".")[0]
            (video,) = (each for each in (people / split).glob(f"{name}.*") if each.suffix != ".csv")
            yield f"jhmdb {split}", video, file
            yield f"jhmdb {split}", video, video.with_name(f"{name}.labels.csv")


def misplaced(pair: Pair, other: Pair) -> dict[str, Candidates]:
    """The pair's poses shifted by a body's length, halved and turned, and the other's poses fitted into its frame."""
    points, middle = pair.poses.points, np.array(pair.size) / 2
    length, where = np.nanmedian(extents(points)), np.nanmedian(points, axis=(0, 1))
    inwards = np.array([1.0 if where[0] < middle[0] else -1.0, 0])
    changed = {
        "shifted": points + length * inwards,
        "halved": points / 2,
        "turned": points[..., ::-1] * (-1, 1) + (pair.size[1] - 1, 0),
    }
    fitted = replace(other.poses, points=(other.poses.points * pair.size / other.size).astype(np.float32))
    return {name: replace(pair.poses, points=each.astype(np.float32)) for name, each in changed.items()} | {
        "swapped": fitted
    }


def verdicts(wanted: Callable[[str], bool] = lambda group: True) -> Iterator[tuple[Pair, dict[str, str | None]]]:
    """Each pair of the wanted groups, with the cause for which it fails as it is, and in each misplacement."""
    pairs = [*real_pairs(wanted)]
    for index, pair in enumerate(pairs):
        flow = flow_of(pair.video)
        others = (
            each for each in (*pairs[index + 1 :], *pairs) if each.group != pair.group and each.group in TRAVELLING
        )
        tried = {"as it is": pair.poses} | misplaced(pair, next(others))
        yield pair, {name: misfit(Evidence.of([each], flow, len(flow) + 1), pair.size) for name, each in tried.items()}
