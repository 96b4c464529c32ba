"""The core measures, which every set with a truth reports. Points are pooled over the set's clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.core.arrays import Bools, Floats
from testbed.cleaning.clip import Clip, Figures, Moment, Tracks
from testbed.cleaning.matching import errors_px, partners, picked

TOLERANCE = 0.1
"""A point is wrong beyond this share of the body's size."""
GROSS = 2.5
"""A frame is grossly wrong if one of its points is this many tolerances away, which is a quarter of the body."""
REVIEWED = 0.1
"""A person is taken to review this share of a clip's frames."""
UNDONE = 0.9
"""An injected fault is undone if this share of the points that it made wrong are right again."""


def tolerance_of(poses: Floats) -> float:
    """Return the tolerance for (..., K, 2) poses, whose size is the median of their two farthest points' distance."""
    flat = poses.reshape(-1, *poses.shape[-2:])
    spans = np.fmax.reduce(errors_px(flat[:, :, None], flat[:, None]).reshape(len(flat), -1), axis=1)
    return TOLERANCE * float(np.nanmedian(spans))


@dataclass(frozen=True)
class Comparison:
    """One clip's input and result beside its truth. Every array starts with (frames, subjects, K)."""

    before: Floats
    after: Floats
    error_before: Floats
    error_after: Floats
    tolerance: Floats
    judged: Bools
    """The points that the input gives and the truth knows."""
    gaps: Bools
    """The points that the truth knows and the input does not give."""
    step_error: Floats
    """The length of the result's step to the next frame minus the truth's, between judged points."""
    called_detected: Bools

    @classmethod
    def of(cls, clip: Clip, result: Tracks) -> "Comparison":
        truth = clip.truth
        assert truth is not None and clip.given.confidence is not None
        own, partner = partners(clip.given.points, truth), partners(result.points, truth)
        before, after = picked(clip.given.points, own), picked(result.points, partner)
        errors = [errors_px(each, truth.points, truth.x_only) for each in (before, after)]
        judged = np.isfinite(errors[0]) & (picked(clip.given.confidence, own) >= truth.least_confidence)
        offset = np.where(judged[..., None], after - truth.points, np.nan)
        return cls(
            before,
            after,
            *errors,
            np.broadcast_to(truth.tolerance_px, judged.shape),
            judged,
            np.isfinite(truth.points[..., 0]) & ~judged,
            errors_px(offset[1:], offset[:-1], truth.x_only),
            np.zeros_like(judged) if result.origin is None else picked(result.origin, partner) == Origin.DETECTED,
        )

    @property
    def right_before(self) -> Bools:
        return self.judged & (self.error_before <= self.tolerance)

    @property
    def right_after(self) -> Bools:
        return self.error_after <= self.tolerance

    @property
    def gross_frames(self) -> Bools:
        return np.any(self.judged & (self.error_after > GROSS * self.tolerance), axis=(1, 2))


def percent(part: float, whole: float) -> float:
    return 100 * float(part) / float(whole) if whole else float("nan")


def mean_of(arrays: Sequence[Floats]) -> float:
    """Return the mean of all the known values, or NaN if there are none."""
    values = np.concatenate([each[np.isfinite(each)] for each in arrays])
    return float(values.mean()) if len(values) else float("nan")


def core_figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """Measure the results. README.md defines each figure."""
    compared = [Comparison.of(*pair) for pair in zip(clips, results, strict=True)]
    judged, gaps = sum(each.judged.sum() for each in compared), sum(each.gaps.sum() for each in compared)
    spoiled = sum((each.right_before & ~each.right_after).sum() for each in compared)
    figures = {
        "wrong %": percent(sum((each.judged & ~each.right_after).sum() for each in compared), judged),
        "missing %": percent(sum((each.judged & np.isnan(each.error_after)).sum() for each in compared), judged),
        "spoiled %": percent(spoiled, judged),
        "mean px": mean_of([each.error_after[each.judged] for each in compared]),
        "velocity px": mean_of([each.step_error for each in compared]),
        "gaps right %": percent(sum((each.gaps & each.right_after).sum() for each in compared), gaps),
        "gaps wrong %": percent(
            sum((each.gaps & (each.error_after > each.tolerance)).sum() for each in compared), gaps
        ),
        "gross frames": sum(int(each.gross_frames.sum()) for each in compared),
    }
    if all(result.moments is not None for result in results):
        figures |= _review_figures(compared, results)
    if all(result.origin is not None for result in results):
        moved = [each.called_detected[errors_px(each.after, each.before) > each.tolerance / 2] for each in compared]
        figures["moved yet detected %"] = 100 * mean_of(moved)
    return figures


def reviewed_frames(moments: Sequence[Moment], frame_count: int) -> Bools:
    """Return the frames of the top moments. The moment that overruns the allowance is cut short."""
    seen, allowance = np.zeros(frame_count, bool), int(REVIEWED * frame_count)
    for moment in moments:
        new = (moment.start + np.flatnonzero(~seen[moment.start : moment.end + 1]))[:allowance]
        seen[new], allowance = True, allowance - len(new)
    return seen


def _review_figures(compared: Sequence[Comparison], results: Sequence[Tracks]) -> Figures:
    gross = [each.gross_frames for each in compared]
    seen = [reviewed_frames(result.moments or (), len(result.points)) for result in results]
    total = sum(each.sum() for each in gross)
    return {
        "gross listed %": percent(sum((wrong & shown).sum() for wrong, shown in zip(gross, seen, strict=True)), total),
        "listable %": percent(sum(min(each.sum(), int(REVIEWED * len(each))) for each in gross), total),
    }


def faults_undone(clips: Sequence[Clip], results: Sequence[Tracks]) -> tuple[int, int]:
    """Count the injected faults that are undone, and all those that made a point wrong."""
    shares = []
    for clip, result in zip(clips, results, strict=True):
        compared = Comparison.of(clip, result)
        wrong, right = (compared.judged & ~compared.right_before)[:, 0], compared.right_after[:, 0]
        shares += [right[fault & wrong].mean() for fault in clip.faults if (fault & wrong).any()]
    return sum(int(share >= UNDONE) for share in shares), len(shares)
