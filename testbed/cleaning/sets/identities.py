"""Several subjects, detected without identities, against people's labels that have them.

Shelf's 3-D joints (Belagiannis et al. 2014) are projected into each camera. The home cage has ten labelled frames, and
TUD-Campus has boxes. Points are matched frame by frame, so that `wrong %` does not count an identity error again.
"""

import csv
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.core.arrays import Floats
from pose_pipeline.formats.poses import read_poses
from testbed import cases
from testbed.cleaning.cameras import Camera
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, Truth
from testbed.cleaning.matching import partners, picked
from testbed.cleaning.measures import TOLERANCE, tolerance_of
from testbed.measures import frames_named_rightly
from testbed.paths import DATA

SHELF = DATA / "cameras" / "shelf-5cam"
SHELF_FRAMES, SHELF_PEOPLE = 301, 4
SHELF_FPS = 25
"""The files state no rate, so this one is assumed."""


@cache
def shelf_clips() -> list[Clip]:
    labels = list(csv.DictReader((SHELF / "truth3d.csv").read_text().splitlines()))
    made = []
    for name, each in json.loads((SHELF / "calibration.json").read_text()).items():
        camera = Camera(
            np.reshape(each["K"], (3, 3)), np.reshape(each["RT"], (3, 4)), np.zeros(4), tuple(each["imgSize"])
        )
        poses = read_poses(SHELF / f"cam{name}.csv")
        truth = _projected(labels, poses.skeleton.keypoints, camera)
        unnamed = Tracks.of(poses.candidates, SHELF_FRAMES, poses.candidates.rank)
        assert unnamed.confidence is not None
        own = partners(unnamed.points, truth)
        given = Tracks(picked(unnamed.points, own), np.nan_to_num(picked(unnamed.confidence, own)))
        found = poses.candidates, poses.skeleton
        made.append(Clip(f"cam{name}", *found, SHELF_FPS, given, truth, None, camera.size, fitting=name in "024"))
    return made


def _projected(labels: Sequence[dict[str, str]], keypoints: tuple[str, ...], camera: Camera) -> Truth:
    """Project the 12 limb joints. The head's and the trunk's are defined differently from OpenPose's."""
    joints: Floats = np.full((SHELF_FRAMES, SHELF_PEOPLE, len(keypoints), 3), np.nan)
    for row in labels:
        if row["keypoint"].startswith(("left_", "right_")):
            place = int(row["frame"]), int(row["track"]), keypoints.index(row["keypoint"])
            joints[place] = [float(row[axis]) for axis in "xyz"]
    points = camera.project(joints)
    size = (np.fmax.reduce(points, axis=2) - np.fmin.reduce(points, axis=2)).max(axis=2, keepdims=True)
    points[((points < 0) | (points >= camera.size)).any(axis=-1)] = np.nan
    return Truth(points, TOLERANCE * size, by_frame=True)


def shelf_figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """An identity error is a labelled person whom the input finds, and who is not on their own track in that frame."""
    errors, switches = {}, 0
    for clip, result in zip(clips, results, strict=True):
        assert clip.truth is not None
        found, nearest = partners(clip.given.points, clip.truth) >= 0, partners(result.points, clip.truth)
        own = partners(result.points, replace(clip.truth, by_frame=False))
        errors[clip.name] = int((found & ((nearest != own) | (nearest < 0))).sum())
        switches += sum(int(np.count_nonzero(np.diff(tracks[tracks >= 0]))) for tracks in nearest.T)
    return {"identity errors": sum(errors.values()), **errors, "switches": switches, "tracks": _tracks(results)}


def _tracks(results: Sequence[Tracks]) -> int:
    return sum(int(np.isfinite(result.points).any(axis=(0, 2, 3)).sum()) for result in results)


@cache
def home_cage_clips() -> list[Clip]:
    """The labels are too sparse to give the filters their identities, so they get those of the set's tracked file."""
    case = cases.animals(DATA, "homecage")
    frame_count = int(case.detections.frame.max()) + 1
    tracked = read_poses(case.video.with_name("mice.tracked.slp")).candidates
    given = Tracks.of(tracked[tracked.identity >= 0], frame_count)
    truth = Truth(Tracks.of(case.truth, frame_count).points, tolerance_of(case.truth.points), by_frame=True)
    return [Clip("home-cage", case.detections, case.skeleton, case.fps, given, truth, case.video, (1024, 768))]


def home_cage_figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """An identity error is a labelled frame in which either mouse is not on its own track."""
    assert clips[0].truth is not None
    labels = from_dense(clips[0].truth.points)
    right = frames_named_rightly(results[0].as_candidates(), labels)
    return {"identity errors": len(np.unique(labels.frame)) - len(right), "tracks": _tracks(results)}


@cache
def campus_clips() -> list[Clip]:
    case = cases.tud_campus(DATA)
    given = Tracks.of(case.detections, int(case.truth.frame.max()) + 1, case.detections.rank)
    return [Clip("tud-campus", case.detections, case.skeleton, case.fps, given, None, case.video, (640, 480))]


def campus_figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """An identity error is a true box that its own track misses, or a box on no track of its own, as in IDF1."""
    scores = identity_scores(results[0].as_candidates(), cases.tud_campus(DATA).truth, min_overlap=0.5)
    errors = len(scores.identified) + scores.predictions - 2 * int(scores.identified.sum())
    return {
        "identity errors": errors,
        "IDF1 %": 100 * scores.idf1,
        "switches": scores.switches,
        "tracks": _tracks(results),
    }


SETS = [
    DataSet("shelf-5cam", shelf_clips, shelf_figures, norfair=("mean_euclidean", (50, 100, 200))),
    DataSet("home-cage", home_cage_clips, home_cage_figures, norfair=("mean_euclidean", (100, 200, 400))),
    DataSet("tud-campus", campus_clips, campus_figures, norfair=("iou", (0.5, 0.7, 0.85)), filters=False),
]
