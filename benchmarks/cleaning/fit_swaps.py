"""Fit `SwapParameters`, leaving one data set out at a time: `python -m benchmarks.cleaning.fit_swaps`.

Relabelling is run alone on each clip's given tracks. Clips of several subjects first get their identities by tracking.
A set's loss is its wrong points plus its spoiled ones, as a percentage of the judged points. The fit lowers the sum
over sets, one parameter at a time, and weighs heavily any set that ends worse than its input.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np

from benchmarks.cleaning.evaluation import chosen_clips
from benchmarks.common import print_table
from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import measure_scales
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.smoothing.reversals import DEFAULT, SwapParameters
from pose_pipeline.algorithms.smoothing.swaps import relabelled
from pose_pipeline.algorithms.tracking import DEFAULTS, track_poses
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.core.skeleton import Skeleton
from testbed.cleaning.cache import flow_of
from testbed.cleaning.clip import Clip, Tracks
from testbed.cleaning.matching import errors_px, partners, picked
from testbed.cleaning.measures import Comparison, percent
from testbed.cleaning.sets import SETS

MARGIN_FRAMES = 128
FITTED = tuple(name for name in SETS if name not in ("tud-campus", "mouse-beam", "rats-social"))
"""The sets that have true points."""
START = SwapParameters(0.5, 4.0, 0.125, 20.0, 4.0, 5.0, 4.0)
"""Every fit starts here. These values were found by trials on all the sets, which flatters a set that is left out."""
FACTORS = (0.5, 0.75, 1.5, 2.0)
HARM = 10.0
"""What a set loses relative to its input counts this many times more."""
LEAST_GAIN = 0.1
"""A parameter changes only if that lowers the summed loss by this much."""


@dataclass(frozen=True)
class Prepared:
    skeleton: Skeleton
    time_s: Floats
    size_px: float
    windows: list[tuple[int, int]]
    believed: Floats
    """(frames, tracks, K, 2) the given points, with NaN for those of too low a confidence."""


@cache
def with_identities(clip: Clip) -> Clip:
    """Where a file's tracks trade subjects, give the clip the tracks that relabelling gets from the earlier steps."""
    if clip.given.points.shape[1] == 1:
        return clip
    options = replace(DEFAULTS, count=clip.count)
    flow = flow_of(clip.video) if clip.video else NO_FLOW
    found = track_poses(clip.candidates, clip.skeleton, flow, options, fps=clip.fps, image_size=clip.image_size)
    seen = found.limbs.detections
    poses = Candidates.of(seen.points, frame=seen.frame, confidence=seen.confidence, identity=seen.track)
    return replace(clip, given=Tracks.of(poses, clip.frame_count))


@cache
def prepared(clip: Clip) -> Prepared:
    skeleton, time_s = complete_skeleton(clip.skeleton, clip.candidates.points), np.arange(clip.frame_count) / clip.fps
    inputs = ClipInputs.of(clip.candidates, skeleton, NO_FLOW, time_s)
    scales = measure_scales(inputs)
    assert clip.given.confidence is not None
    believed = np.where(clip.given.confidence[..., None] >= scales.least_confidence, clip.given.points, np.nan)
    return Prepared(skeleton, time_s, scales.size_px, list(inputs.windows()), believed)


def relabel(clip: Clip, parameters: SwapParameters = DEFAULT) -> Tracks:
    """Relabel the given tracks a window at a time. Points that are not believed follow their keypoint's new name."""
    ready, points = prepared(clip), clip.given.points.copy()
    assert clip.given.confidence is not None
    for track in range(points.shape[1]):
        for start, stop in ready.windows:
            first = max(start - MARGIN_FRAMES, 0)
            wide = slice(first, stop + MARGIN_FRAMES)
            confidence = clip.given.confidence[wide, track]
            found = relabelled(
                ready.believed[wide, track], confidence, np.zeros(confidence.shape, bool), ready.skeleton,
                ready.time_s[wide], ready.size_px, parameters,
            )  # fmt: skip
            renamed = np.take_along_axis(clip.given.points[wide, track], found.source[..., None], axis=1)
            result = np.where(found.source[..., None] < 0, found.points, renamed)
            points[start:stop, track] = result[start - first : stop - first]
    return Tracks(points)


@cache
def _compared(clip: Clip) -> tuple[Comparison, Ints]:
    assert clip.truth is not None
    return Comparison.of(clip, clip.given), partners(clip.given.points, clip.truth)


@cache
def loss(name: str, parameters: SwapParameters) -> float:
    """Return a set's loss on its fitting clips. Relabelling leaves each track with the subject that it had."""
    wrong = judged = 0
    for clip in map(with_identities, chosen_clips(SETS[name], fitting=True)):
        assert clip.truth is not None
        given, partner = _compared(clip)
        errors = errors_px(picked(relabel(clip, parameters).points, partner), clip.truth.points, clip.truth.x_only)
        bad = given.judged & ~(errors <= given.tolerance)
        wrong, judged = wrong + bad.sum() + (bad & given.right_before).sum(), judged + given.judged.sum()
    return percent(wrong, judged)


def _judged(name: str, parameters: SwapParameters) -> float:
    return loss(name, parameters) + HARM * max(loss(name, parameters) - input_loss(name), 0)


def fitted(names: Sequence[str]) -> SwapParameters:
    best, before = START, None
    while best != before:
        before = best
        for field in fields(best):
            tried = [replace(best, **{field.name: getattr(START, field.name) * factor}) for factor in (1, *FACTORS)]
            totals = {each: sum(_judged(name, each) for name in names) for each in (best, *tried)}
            if min(totals.values()) <= totals[best] - LEAST_GAIN:
                best = min(totals, key=totals.__getitem__)
    return best


@cache
def input_loss(name: str) -> float:
    given = [_compared(with_identities(clip))[0] for clip in chosen_clips(SETS[name], fitting=True)]
    wrong = sum((each.judged & ~each.right_before).sum() for each in given)
    return percent(wrong, sum(each.judged.sum() for each in given))


def main() -> None:
    best, rows = fitted(FITTED), []
    for name in FITTED:
        without = fitted([other for other in FITTED if other != name])
        changes = [f"{key} {value:g}" for key, value in vars(without).items() if value != getattr(best, key)]
        losses = input_loss(name), loss(name, best), loss(name, without)
        rows.append([name, *(f"{each:.2f}" for each in losses), ", ".join(changes)])
    print_table("Wrong plus spoiled points, in %", ["set", "input", "fitted on all", "left out", "that fit"], rows)
    print(best)


if __name__ == "__main__":
    main()
