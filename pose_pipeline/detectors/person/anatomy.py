"""BlazePose's keypoints, and the circle around a body from which its networks take their crops."""

from itertools import pairwise
from typing import NamedTuple

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.crops.views import View

SIDES = ("left", "right")
_PAIRED = "ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel foot_index"
_NAMES = (
    "nose",
    *(f"{side}_{part}" for side in SIDES for part in ("eye_inner", "eye", "eye_outer")),
    *(f"{side}_{part}" for part in _PAIRED.split() for side in SIDES),
)
_CHAINS = (
    "nose eye_inner eye eye_outer ear",
    "nose mouth",
    "nose shoulder elbow wrist index",
    "wrist pinky",
    "wrist thumb",
    "shoulder hip knee ankle heel",
    "ankle foot_index",
)


def _index(side: str, part: str) -> int:
    return _NAMES.index(part if part in _NAMES else f"{side}_{part}")


SKELETON = Skeleton(
    _NAMES,
    tuple(
        (_index(side, a), _index(side, b)) for side in SIDES for chain in _CHAINS for a, b in pairwise(chain.split())
    ),
    tuple((index, _NAMES.index(name.replace("left", "right"))) for index, name in enumerate(_NAMES) if "left" in name),
)
JOINTS = [0, *(_index(side, part) for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle") for side in SIDES)]
"""The nose and the limbs' joints. Poses are judged by these, so that the face's many points do not outvote the rest."""
TRUNK = [_index(side, part) for part in ("eye", "ear", "shoulder", "hip") for side in SIDES]
"""The keypoints that bound the head and the trunk."""


class Circle(NamedTuple):
    """A circle in the image, with points as complex numbers. For a body, it is centred between the hips."""

    centre: complex
    up: complex
    """The radius that points towards the head."""

    def view(self, side_px: int, mirrored: bool = False) -> View:
        """Return the view of the square around the circle, turned so that `up` is at the top."""
        step = 2j * self.up / side_px
        turned = View(0, 0, -step) if mirrored else View(0, step)
        return View(self.centre - turned.to_image((side_px - 1) / 2 * (1 + 1j)), turned.step, turned.skew)

    def times(self, factor: complex) -> "Circle":
        """Return the circle scaled and turned about its centre."""
        return Circle(self.centre, self.up * factor)
