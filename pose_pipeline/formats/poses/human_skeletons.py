"""Standard human skeletons, for files that give only the number of keypoints. Left and right are the person's."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton


def _sides(parts: str, order: tuple[str, str] = ("left", "right")) -> list[str]:
    """Each part on one side and then the other."""
    return [f"{side}_{part}" for part in parts.split() for side in order]


def _side(side: str, parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts.split()]


_ARM, _LEG, _FOOT = "shoulder elbow wrist", "hip knee ankle", "big_toe small_toe heel"
_ARMS = ["neck", *_side("right", _ARM), *_side("left", _ARM)]
_LEGS = [*_side("right", _LEG), *_side("left", _LEG)]
_FEET = [*_side("left", _FOOT), *_side("right", _FOOT)]
_FACE = _sides("eye ear", ("right", "left"))
_HANDS = [f"{side}_hand_{point}" for side in ("left", "right") for point in range(21)]
_FACE_AND_HANDS = [*(f"face_{point}" for point in range(68)), *_HANDS]

_COCO = ["nose", *_sides(f"eye ear {_ARM} {_LEG}")]
_HALPE = [*_COCO, "head", "neck", "mid_hip", *_sides(_FOOT)]
_COCO_ORDERS = [_COCO, _HALPE, [*_COCO, *_FEET, *_FACE_AND_HANDS], [*_HALPE, *_FACE_AND_HANDS]]
_BODY_25B = [*_COCO, "neck", "head", *_FEET]
_BLAZEPOSE = [
    "nose",
    *(name for side in ("left", "right") for name in _side(side, "eye_inner eye eye_outer")),
    *_sides(f"ear mouth {_ARM} pinky index thumb {_LEG} heel foot_index"),
]
_OPENPOSE_ORDERS = [
    ["head", *_ARMS, *_LEGS, "chest"],
    ["nose", *_ARMS, *_LEGS, *_FACE],
    ["nose", *_ARMS, "mid_hip", *_LEGS, *_FACE, *_FEET],
    _BLAZEPOSE,
    _COCO,
    *_COCO_ORDERS[1:],
]


def coco_skeleton(keypoint_count: int) -> Skeleton:
    """COCO's 17 or its whole-body 133, or Halpe's 26 or 136. Other counts get numbered names."""
    return _skeleton(_COCO_ORDERS, keypoint_count)


def openpose_skeleton(points: Floats) -> Skeleton:
    """The model behind (N, K, 2) poses in OpenPose's format, which Pose2Sim and Sports2D write for other models too.

    BODY_25 and BODY_25B have equally many points, but a different one lies midway between the shoulders.
    """

    def neck_error(neck: int, one: int, other: int) -> float:
        misses = np.hypot(*(points[:, neck] - (points[:, one] + points[:, other]) / 2).T)
        return float(np.median(misses[np.isfinite(misses)])) if np.isfinite(misses).any() else np.inf

    is_25b = points.shape[1] == len(_BODY_25B) and neck_error(17, 5, 6) < neck_error(1, 2, 5) / 2
    return _skeleton([_BODY_25B] if is_25b else _OPENPOSE_ORDERS, points.shape[1])


def numbered_landmarks(keypoints: Sequence[str], has_depth: bool) -> Skeleton | None:
    """MediaPipe's skeleton, for 33 keypoints that have a depth and are named only by their numbers, in order."""
    numbers = [int(found[1]) for name in keypoints if (found := re.fullmatch(r"\D*(\d+)", name))]
    in_order = len(numbers) == len(keypoints) == len(_BLAZEPOSE) and set(np.diff(numbers)) == {1}
    return _skeleton([_BLAZEPOSE], len(numbers)) if has_depth and in_order else None


def _skeleton(orders: list[list[str]], count: int) -> Skeleton:
    names = next((order for order in orders if len(order) == count), [f"point_{index}" for index in range(count)])
    chains = [["neck", "nose"], ["neck", "head"], ["neck", "chest"], ["neck", "mid_hip"]]
    for side in ("left", "right"):
        trunk = next((name for name in ("mid_hip", "chest") if name in names), f"{side}_shoulder")
        chains += [
            ["nose", *_side(side, "eye ear")],
            ["neck" if "neck" in names else "nose", *_side(side, _ARM)],
            [trunk, *_side(side, f"{_LEG} big_toe small_toe")],
            _side(side, "ankle heel"),
            _side(side, "ankle foot_index"),
        ]
    index = {name: number for number, name in enumerate(names)}
    edges = [(index[a], index[b]) for chain in chains for a, b in pairwise(chain) if a in index and b in index]
    pairs = [(index[name], index[name.replace("left_", "right_")]) for name in names if name.startswith("left_")]
    return Skeleton(tuple(names), tuple(edges), tuple(pairs))
