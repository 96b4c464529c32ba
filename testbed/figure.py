"""A jointed human figure whose clinical angles are set, as a distant camera sees it."""

import numpy as np

from pose_pipeline.core.arrays import Floats
from testbed.gait import SIDES

_PARTS = ("ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "foot_index")
_OUTWARDS_PX = np.array([7, 15, 15, 15, 9, 9, 9, 9, 9])
KEYPOINTS = ("nose", *(f"{side}_{part}" for side in SIDES for part in _PARTS))


def figure(angles_deg: Floats, turn_deg: float = 0, roll_deg: float = 0) -> Floats:
    """(keypoints, 2) pixels for each side's hip, knee, ankle, shoulder and elbow angles. Unturned, it faces right."""
    # A place is forwards + 1j · up, so a limb that hangs points to -1j, and a positive angle swings it forwards.
    places = [10 + 62j]
    for hip, knee, ankle, shoulder, elbow in np.exp(1j * np.radians(angles_deg)):
        arm = 50j + np.cumsum([0, -27j * shoulder, -24j * shoulder * elbow])
        leg = np.cumsum([0, -39j * hip, -39j * hip / knee])
        places += [62j, *arm, *leg, *(leg[-1] + np.array([-3 - 3j, 14 - 3j]) * hip / knee * ankle)]
    body, turn = np.array(places), np.radians(turn_deg)
    across = body.real * np.cos(turn) + np.r_[0, _OUTWARDS_PX, -_OUTWARDS_PX] * np.sin(turn)
    image = (across - 1j * body.imag) * np.exp(1j * np.radians(roll_deg))
    return np.stack([image.real, image.imag], axis=-1) + 150
