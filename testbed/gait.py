"""Two people's motion capture as the joints that a pose model gives, and those joints as a camera would see them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyarrow import csv

from pose_pipeline.core.arrays import Floats

SIDES = ("left", "right")
RATE = 100
_MARKERS = {
    "overground": {"shoulder": "SHO", "elbow": "ELB", "wrist": "WRA WRB", "knee": "KNE", "ankle": "ANK", "heel": "HEE"}
    | {"foot_index": "TOE", "front": "ASI"},
    "treadmill": {"knee": "LEK MEK", "ankle": "LM MM", "heel": "HEE", "foot_index": "MT2", "front": "ASIS"},
}
"""The markers whose middle is each joint. The treadmill's walker has none on the arms."""
_LABORATORY = {"hip_flexion": "Hip", "knee_flexion": "Knee", "ankle_dorsiflexion": "Ankle"}
_SEGMENTS = {
    "hip_flexion": ("chest", "pelvis", "hip", "knee"),
    "knee_flexion": ("hip", "knee", "knee", "ankle"),
    "ankle_dorsiflexion": ("knee", "ankle", "heel", "foot_index"),
    "shoulder_flexion": ("chest", "pelvis", "shoulder", "elbow"),
    "elbow_flexion": ("shoulder", "elbow", "elbow", "wrist"),
}


@dataclass(frozen=True)
class Walk:
    joints: dict[str, Floats]
    """Each joint's (frames, 3) millimetres forwards, to the walker's left, and up."""
    laboratory: dict[tuple[str, str], Floats]
    """The angles that the gait laboratory's own model gave, by side and movement."""

    def seen(self, turn_deg: float, distance_mm: float = 4000) -> Floats:
        """(frames, joints, 2) pixels in a level camera that follows the walker, who faces right at a turn of 0."""
        points = np.stack(list(self.joints.values()), axis=1)
        points = points - (self.joints["left_hip"] + self.joints["right_hip"])[:, None] / 2
        ground = (points[..., 0] + 1j * points[..., 1]) * np.exp(-1j * np.radians(turn_deg))
        scale = 0.25 * distance_mm / (distance_mm + ground.imag)
        return np.stack([ground.real * scale, -points[..., 2] * scale], axis=-1) + 400

    def true_angle(self, side: str, movement: str) -> Floats:
        """(frames,) degrees about the pelvis's own left-right axis, from the joints in three dimensions."""
        joints = {name.removeprefix(f"{side}_"): place for name, place in self.joints.items()}
        for middle, joint in (("chest", "shoulder"), ("pelvis", "hip")):
            if joint in joints:
                joints[middle] = sum(self.joints[f"{each}_{joint}"] for each in SIDES) / 2
        a, b, c, d = (joints[name] for name in _SEGMENTS[movement])
        axis = _unit(self.joints["right_hip"] - self.joints["left_hip"])
        upper, lower = (each - _dot(each, axis)[:, None] * axis for each in (b - a, d - c))
        forwards = np.degrees(np.arctan2(_dot(np.cross(upper, lower), axis), _dot(upper, lower)))
        return {"knee_flexion": -forwards, "ankle_dorsiflexion": forwards - 90}.get(movement, forwards)


def read_walks(data: Path) -> dict[str, Walk]:
    return {name: _read(data / "behaviour/gait/human" / f"{name}.points.csv", name) for name in _MARKERS}


def _read(file: Path, name: str) -> Walk:
    table = csv.read_csv(file)

    def middle(*markers: str) -> Floats:
        return np.mean([np.stack([table[f"{each}_{axis}"] for axis in "xyz"], axis=1) for each in markers], axis=0)

    joints = {
        f"{side}_{joint}": middle(*(side[0].upper() + marker for marker in markers.split()))
        for joint, markers in _MARKERS[name].items()
        for side in SIDES
    }
    left, right = joints.pop("left_front"), joints.pop("right_front")
    front, across = (left + right) / 2, left - right
    ahead = front - (middle("SACR") if name == "overground" else middle("LPSIS", "RPSIS"))
    up = _unit(np.cross(ahead, across))
    # A hip's centre lies behind, below and inside the pelvis's front corner, by shares of the pelvis's width.
    behind_and_below = -0.19 * np.cross(across, up) - 0.3 * np.linalg.norm(across, axis=1, keepdims=True) * up
    joints |= {
        f"{side}_hip": front + behind_and_below + 0.36 * way * across for side, way in zip(SIDES, (1, -1), strict=True)
    }
    x, y = _unit(np.nanmean(across, axis=0)[:2])
    walkers_axes = np.array([[y, x, 0], [-x, y, 0], [0, 0, 1]])
    laboratory = {
        (side, movement): np.asarray(table[f"{side[0].upper()}{joint}Angles_x"])
        for movement, joint in _LABORATORY.items()
        for side in SIDES
    }
    return Walk({joint: place @ walkers_axes for joint, place in joints.items()}, laboratory)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _dot(one: Floats, other: Floats) -> Floats:
    return (one * other).sum(axis=-1)
