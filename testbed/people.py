"""What the tests and the benchmark of `model: person` both measure."""

import numpy as np

from pose_pipeline.algorithms.accuracy.keypoints import subject_size, within
from pose_pipeline.detectors.crops.views import as_complex
from pose_pipeline.detectors.person.anatomy import JOINTS, SKELETON
from pose_pipeline.formats.poses import read_poses
from testbed.cleaning.measures import TOLERANCE
from testbed.paths import DATA

PEOPLE, WEIGHTS = DATA / "people", DATA / "models" / "mediapipe"
LIMB_INDICES = JOINTS[1:]
LIMBS = tuple(SKELETON.keypoints[index] for index in LIMB_INDICES)


def limbs_in(file):
    """The file's poses, their (poses, 12, 2) limb joints, and each pose's tolerance in pixels."""
    read = read_poses(file)
    poses, columns = read.candidates, [read.skeleton.keypoints.index(name) for name in LIMBS]
    return poses, poses.points[:, columns], TOLERANCE * subject_size(poses.points)


def best_track(tracks, truth, tolerance_px):
    """The (frames, 12, 2) track, of (frames, tracks, 12, 2), with the most points within the tolerance of the truth."""
    nobody = np.full_like(truth, np.nan)
    return max(tracks.swapaxes(0, 1), key=lambda each: np.nansum(within(each, truth, tolerance_px)), default=nobody)


def elbow_while_eating(poses):
    """The right elbow's inner angle in degrees, in the frames of (frames, 33, 2) with that hand at the mouth."""
    point = dict(zip(SKELETON.keypoints, as_complex(poses).T, strict=True))
    arm, forearm = (point[f"right_{end}"] - point["right_elbow"] for end in ("shoulder", "wrist"))
    # The frames were picked by looking at the video, so that the detector does not choose where it is judged.
    return abs(np.angle(forearm / arm, deg=True))[15:31]
