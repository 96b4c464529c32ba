"""Bringing a file's scores to the range from 0 to 1, whatever scale its detector used."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.poses.pose_file import MAX_CONFIDENCE
from pose_pipeline.formats.poses.series import PoseSeries

_POSES_SAMPLED = 4096
_STRAY_SHARE = 0.02
"""If fewer scores than this lie outside the range, they are mistakes and not another scale."""


def on_unit_scale(source: object, series: PoseSeries) -> PoseSeries:
    low, high = series.confidence_range
    if low >= 0 and high <= MAX_CONFIDENCE:
        return series
    sample = series.every(len(series) // _POSES_SAMPLED + 1)
    scores = sample.confidence[np.isfinite(sample.points[..., 0])]
    if np.mean((scores < 0) | (scores > MAX_CONFIDENCE)) < _STRAY_SHARE:
        raise UserError(f"{source}: it has a confidence of {low if low < 0 else high:g}, but the rest run from 0 to 1")
    scaled = _scaling(scores, high)

    def rescored(window: Candidates) -> Candidates:
        confidence = np.where(np.isfinite(window.points[..., 0]), scaled(window.confidence), 0).astype(np.float32)
        return replace(window, confidence=confidence, score=confidence.mean(axis=1))

    return series.mapped(rescored)


def _scaling(scores: Floats, high: float) -> Callable[[Floats], Floats]:
    negative = np.unique(scores[scores < 0])
    if negative.tolist() == [-1]:  # A placeholder for a point that was not found, or for scores that were not made.
        return lambda values: np.maximum(values, 0) / max(high, 1) if high > 0 else np.ones_like(values)
    if not len(negative):  # Percentages, or totals.
        return lambda values: np.maximum(values, 0) / (100 if 50 < high <= 100 else high)
    return np.exp if high <= 0 else lambda values: (1 + np.tanh(values / 2)) / 2  # Log probabilities, or logits.
