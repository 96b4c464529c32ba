"""People seen from the side, with whole limbs that trade sides for 5 to 60 frames.

The walks are the DART Lab's motion capture. The data has no running, so the run is modelled from joint angles.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from pose_pipeline.core.arrays import Floats
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks
from testbed.cleaning.faults import faulty_clip
from testbed.cleaning.measures import faults_undone, percent
from testbed.paths import DATA

CAPTURE_FPS = 100
SIDES = {"left": "L", "right": "R"}
LIMBS = (("knee", "ankle", "heel", "toe"), ("hip", "knee", "ankle", "heel", "toe"), ("elbow", "wrist"))
MARKERS = {
    "overground": {
        "shoulder": "SHO",
        "elbow": "ELB",
        "wrist": "WRA",
        "hip": "ASI",
        "knee": "KNE",
        "ankle": "ANK",
        "heel": "HEE",
        "toe": "TOE",
    },
    "treadmill": {"hip": "ASIS", "knee": "LEK", "ankle": "LM", "heel": "HEE", "toe": "MT2"},
}
FORWARDS = {"overground": "x", "treadmill": "y"}
TAKES = (
    ("overground", 100, 300),
    ("overground", 50, 120),
    ("treadmill", 100, 500),
    ("treadmill", 50, 250),
    ("treadmill", 25, 100),
    ("run", 120, 400),
    ("run", 60, 200),
    ("run", 30, 100),
)
"""Each take's motion, frames a second, and pixels a metre."""
DRAWS = 3
Joints = dict[str, Floats]
"""Each keypoint's (frames, 2) distance forwards and height, in metres."""


def _walk(name: str, fps: int) -> Joints:
    file = DATA / "behaviour" / "gait" / "human" / f"{name}.points.csv"
    table = np.genfromtxt(file, delimiter=",", names=True)[:: CAPTURE_FPS // fps]
    markers = {"neck": "C7", "back": "T10"} | {
        f"{side}_{joint}": letter + marker for side, letter in SIDES.items() for joint, marker in MARKERS[name].items()
    }
    return {
        joint: np.column_stack([table[f"{marker}_{FORWARDS[name]}"], table[f"{marker}_z"]]) / 1000
        for joint, marker in markers.items()
    }


def _run(fps: int, frame_count: int = 480) -> Joints:
    """Model a run at 3 m/s, whose pace wanders about 1.4 strides a second. Angles are from straight down."""
    time = np.arange(frame_count) / fps
    stride = 2 * np.pi * 1.4 * time + 0.6 * np.sin(0.9 * time)

    def bone(length: float, degrees: Floats | float) -> Floats:
        return length * np.stack([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))], axis=-1)

    pelvis = np.column_stack([3 * time, 0.92 + 0.04 * np.cos(2 * stride)])
    joints = {"neck": pelvis + bone(0.55, 172), "head": pelvis + bone(0.72, 170)}
    for side, phase in zip(SIDES, (stride, stride + np.pi), strict=True):
        thigh, arm = 12 + 30 * np.cos(phase), -15 - 35 * np.cos(phase)
        shank = thigh - (52 + 36 * np.cos(phase + 1.3) + 20 * np.cos(2 * phase + 2.4))
        hip, shoulder = pelvis + bone(0.02, 90 * np.cos(phase)), joints["neck"] + bone(0.06, arm)
        knee, elbow = hip + bone(0.43, thigh), shoulder + bone(0.3, arm)
        ankle = knee + bone(0.43, shank)
        limbs = {"shoulder": shoulder, "elbow": elbow, "wrist": elbow + bone(0.26, arm + 95), "hip": hip, "knee": knee}
        limbs |= {"ankle": ankle, "heel": ankle + bone(0.07, shank - 45), "toe": ankle + bone(0.17, shank + 70)}
        joints |= {f"{side}_{joint}": points for joint, points in limbs.items()}
    return joints


@cache
def clips() -> list[Clip]:
    motions = {take: _run(take[1]) if take[0] == "run" else _walk(*take[:2]) for take in TAKES}
    made = []
    for seed, (take, draw) in enumerate(product(TAKES, range(DRAWS))):
        (motion, fps, px_per_m), joints = take, motions[take]
        points = np.stack(list(joints.values()), axis=1) * (px_per_m, -px_per_m)
        points += 50 - points.min(axis=(0, 1))
        trades = [[(f"left_{each}", f"right_{each}") for each in limb] for limb in LIMBS if f"left_{limb[0]}" in joints]
        lengths = np.random.default_rng(seed).integers(5, 61, 12).tolist()
        name = f"{motion} {fps}/s draw {draw}"
        made.append(faulty_clip(name, points, tuple(joints), fps, trades, lengths, seed, fitting=draw == 0))
    return made


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    found: Figures = {}
    for gait, running in (("walking", False), ("running", True)):
        own = [index for index, clip in enumerate(clips) if clip.name.startswith("run") == running]
        undone, swaps = faults_undone([clips[index] for index in own], [results[index] for index in own])
        found |= {f"{gait} swaps": swaps, f"{gait} undone %": percent(undone, swaps)}
    return found


SETS = [DataSet("gait", clips, figures)]
