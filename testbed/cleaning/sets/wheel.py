"""A mouse on a wheel at 250 frames/s, seen from the side and in a mirror from below (Warren et al. 2021).

Our own detector is trained on the stills. A paw has nearly the same x in both views, so the truth for the side view is
the x that the detector gives from below, where the paws do not hide each other.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pose_pipeline import train
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.protocol import detect_clip
from pose_pipeline.formats.video import read_frames
from testbed.cleaning.cache import FOLDER, flow_of, stored
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, Truth, single_subject
from testbed.cleaning.matching import errors_px, matched
from testbed.cleaning.measures import tolerance_of
from testbed.paths import DATA

SOURCE = DATA / "animals" / "mouse-mirror-wheel"
VIDEO = SOURCE / "videos" / "test_vid.mp4"
FRAME_COUNT = 994
PAWS = ("paw1LH", "paw4RH", "paw2LF", "paw3RF")
"""Each paw stands next to the opposite one."""
HIND_PAWS = PAWS[:2]
OBSTACLE = ("obs_top", "obsHigh_bot", "obsLow_bot")
SURE = 0.5
SAME_PAW_PX = 20
"""Where a left and a right paw are this close from below, the detector has put both on one, and neither is a truth."""
FAR_PX = 50


def _detect() -> tuple[dict[str, object], dict[str, np.ndarray]]:
    model = FOLDER / "wheel.model"
    if not model.exists():
        train(SOURCE / "CollectedData.csv", model)
    detector = load_model(model)
    found = detect_clip(detector, (frame.rgb() for frame in read_frames(VIDEO)), flow_of(VIDEO))
    return detector.skeleton.to_json(), vars(Candidates.concatenate(list(found)))


@cache
def clips() -> list[Clip]:
    described, columns = stored("wheel-detections", "", _detect)
    skeleton, candidates = Skeleton.from_json(described), Candidates(**columns)
    given, index = single_subject(candidates, FRAME_COUNT), skeleton.keypoints.index
    assert given.confidence is not None
    sure = np.where(given.confidence[..., None] >= SURE, given.points, np.nan)
    points = np.full_like(sure, np.nan)
    for number, paw in enumerate(PAWS):
        side, below, opposite = index(f"{paw}_top"), index(f"{paw}_bot"), index(f"{PAWS[number ^ 1]}_bot")
        apart = ~(errors_px(given.points[:, 0, below], given.points[:, 0, opposite]) < SAME_PAW_PX)
        points[apart, 0, side] = sure[apart, 0, below]
        points[:, 0, side, 1] = np.nanmedian(sure[:, 0, side, 1])
    body = sure[:, :, [index(f"{name}_bot") for name in ("nose", "tailBase", *PAWS)]]
    truth = Truth(points, tolerance_of(body), x_only=True)
    return [Clip("wheel", candidates, skeleton, 250, given, truth, VIDEO, (396, 406))]


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """A frame counts once for each hind paw."""
    (clip,), (result,) = clips, results
    assert clip.truth is not None
    index, points = clip.skeleton.keypoints.index, matched(result.points, clip.truth)[:, 0]
    side = points[:, [index(f"{paw}_top") for paw in HIND_PAWS], 0]
    below = clip.given.points[:, 0, [index(f"{paw}_bot") for paw in HIND_PAWS], 0]
    obstacle = np.isfinite(result.points[:, :, [index(name) for name in OBSTACLE], 0]).any(axis=1)
    return {
        "hind-paw frames over 50 px": int((np.abs(side - below) > FAR_PX).sum()),
        "hind-paw frames missing": int(np.isnan(side).sum()),
        "frames with obs_top": int(obstacle[:, 0].sum()),
        "frames with any obstacle point": int(obstacle.any(axis=1).sum()),
    }


SETS = [DataSet("wheel", clips, figures)]
