"""Fit `SwapParameters`, leaving one data set out at a time: `python -m benchmarks.cleaning.fit_swaps`.

Relabelling is run alone on each clip's given tracks. A set's loss is its wrong points plus its spoiled ones, as a
percentage of the judged points, so harm counts twice. The fit lowers the sum over sets, one parameter at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np

from benchmarks.cleaning.clip import Clip, Figures, Tracks
from benchmarks.cleaning.evaluation import chosen_clips, score
from benchmarks.cleaning.matching import errors_px, partners, picked
from benchmarks.cleaning.measures import Comparison
from benchmarks.cleaning.sets import SETS
from benchmarks.common import print_table
from pose_pipeline.algorithms.clip.inputs import WINDOW, ClipInputs
from pose_pipeline.algorithms.clip.scales import measure_scales
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.smoothing.reversals import DEFAULT, SwapParameters
from pose_pipeline.algorithms.smoothing.swaps import relabelled
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.core.skeleton import Skeleton

MARGIN_FRAMES = 128


@dataclass(frozen=True)
class Prepared:
    skeleton: Skeleton
    time_s: Floats
    size_px: float
    believed: Floats
    """(frames, tracks, K, 2) the given points, with NaN for those of too low a confidence."""


@cache
def prepared(clip: Clip) -> Prepared:
    skeleton, time_s = complete_skeleton(clip.skeleton, clip.candidates.points), np.arange(clip.frame_count) / clip.fps
    scales = measure_scales(ClipInputs.of(clip.candidates, skeleton, NO_FLOW, time_s))
    assert clip.given.confidence is not None
    believed = np.where(clip.given.confidence[..., None] >= scales.least_confidence, clip.given.points, np.nan)
    return Prepared(skeleton, time_s, scales.size_px, believed)


def relabel(clip: Clip, parameters: SwapParameters = DEFAULT) -> Tracks:
    """Relabel the given tracks a window at a time. Points that are not believed follow their keypoint's new name."""
    ready, points = prepared(clip), clip.given.points.copy()
    assert clip.given.confidence is not None
    for track in range(points.shape[1]):
        for start in range(0, clip.frame_count, WINDOW):
            first = max(start - MARGIN_FRAMES, 0)
            wide = slice(first, start + WINDOW + MARGIN_FRAMES)
            confidence = clip.given.confidence[wide, track]
            found = relabelled(
                ready.believed[wide, track], confidence, np.zeros(confidence.shape, bool), ready.skeleton,
                ready.time_s[wide], ready.size_px, NO_FLOW, first, parameters,
            )  # fmt: skip
            renamed = np.take_along_axis(clip.given.points[wide, track], found.source[..., None], axis=1)
            result = np.where(found.source[..., None] < 0, found.points, renamed)
            points[start : start + WINDOW, track] = result[start - first :][:WINDOW]
    return Tracks(points)
