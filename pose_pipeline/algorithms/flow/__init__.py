"""Optical flow: `estimation` computes it from frames, and `sampling` reads it at keypoints."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields


def optical_flow(frames: Iterable[Image], cell_px: int = 8, skip_still: bool = True) -> FlowFields:
    """Compute the flow between consecutive grey frames. There is one field fewer than there are frames."""
    # Tracking imports this package for `sampling`, and would otherwise wait for OpenCV.
    from pose_pipeline.algorithms.flow.estimation import STEP_PX, FlowEstimator

    estimator, shrunk = None, []
    for grey in frames:
        estimator = estimator or FlowEstimator(grey.shape[1], grey.shape[0], cell_px, skip_still)
        shrunk.append(estimator.shrink(grey))
    if estimator is None or len(shrunk) == 1:
        return FlowFields.empty()
    return FlowFields(np.stack([estimator.between(*pair) for pair in pairwise(shrunk)]), cell_px, STEP_PX)
