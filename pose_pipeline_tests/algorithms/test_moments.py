"""Doubtful moments, through `track_poses`."""

import numpy as np
import pytest

from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

BODY = Skeleton(("nose", "neck", "hip", "tail"))
FRAMES = np.arange(600)
PATH = np.stack([200 + FRAMES, 200 + 40 * np.sin(FRAMES / 20)], axis=1)
TRUE = PATH[:, None] + np.array([(45, 0), (20, 0), (-20, 0), (-45, 0)])


def moments(points, confidence):
    return track_poses(Candidates.of(points, frame=FRAMES, confidence=confidence), BODY).moments


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_track_has_none(seed):
    assert moments(TRUE + np.random.default_rng(seed).normal(0, 1, TRUE.shape), np.full((600, 4), 0.9)) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_stretch_in_which_the_detector_is_lost_comes_before_a_brief_slip(seed):
    rng, confidence = np.random.default_rng(seed), np.full((600, 4), 0.9)
    points = TRUE + rng.normal(0, 1, TRUE.shape)
    points[100:102, 0] += 40
    points[400:440, 0] += np.cumsum(rng.normal(0, 20, (40, 2)), axis=0)
    confidence[400:440, 0] = 0.4
    found = moments(points, confidence)
    assert found[0].start < 440 and found[0].end >= 400 and found[0].end - found[0].start < 60
    assert [each.risk for each in found] == sorted((each.risk for each in found), reverse=True)
