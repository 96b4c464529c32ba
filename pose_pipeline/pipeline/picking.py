"""Which of a study's frames are worth labelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pose_pipeline.algorithms.frame_selection import representatives, sample_evenly
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.progress import Progress
from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.detectors.protocol import Detector
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.labels.new_project import PickedFrame
from pose_pipeline.formats.video import Frame, read_frames
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.span import INSIDE, about_as_many_frames, placed_frames

SAMPLES_PER_PICK = 8
FEWEST_SAMPLES = 150
SHORTLIST_PER_PICK = 2
EMPTY_SHARE = 0.25
THUMBNAIL = (48, 36)


@dataclass(frozen=True)
class _Sample:
    video: Path
    frame: int
    thumbnail: Floats
    sureness: float
    poses: Floats | None


def varied_frames(clips: Sequence[Clip], count: int, progress: Progress) -> Iterator[PickedFrame]:
    """Frames that differ from each other, shared evenly among the clips."""
    shares = np.diff(np.linspace(0, count, len(clips) + 1).round()).astype(int)
    shared = [(clip, share) for clip, share in zip(clips, shares.tolist(), strict=True) if share]

    def pick(job: tuple[Clip, int]) -> list[_Sample]:
        clip, share = job
        return _most_varied(_samples(clip, max(share * SAMPLES_PER_PICK, FEWEST_SAMPLES), None, 0, progress), share)

    for picked in map_ahead(pick, shared, cores()):
        yield from _with_pixels(picked, progress)


def unsure_frames(
    clips: Sequence[Clip], count: int, detectors: Sequence[Detector], subjects: Sequence[int], progress: Progress
) -> Iterator[PickedFrame]:
    """Varied frames among those in which each clip's detector is least sure of that clip's number of `subjects`."""
    least = max(count * SAMPLES_PER_PICK, FEWEST_SAMPLES) // len(clips) + 2
    samples = [
        sample
        for clip, detector, expected in zip(clips, detectors, subjects, strict=True)
        for sample in _samples(clip, least, detector, expected, progress)
    ]
    # A frame without a pose is a miss or an empty arena, and nothing tells which, so such frames get only a share.
    seen = sorted((sample for sample in samples if sample.sureness), key=lambda sample: sample.sureness)
    empty = [sample for sample in samples if not sample.sureness]
    picked = _most_varied(empty, max(round(count * EMPTY_SHARE), count - len(seen), 1))
    if rest := count - len(picked):
        picked += _most_varied(seen[: rest * SHORTLIST_PER_PICK], rest)
    yield from _with_pixels(picked, progress)


def _samples(clip: Clip, least: int, detector: Detector | None, subjects: int, progress: Progress) -> list[_Sample]:
    placed = enumerate(placed_frames(clip))
    first = next(placed)
    expected = about_as_many_frames(clip, first[1][1])

    def analysed() -> Iterator[tuple[int, Frame]]:
        for index, (place, frame) in chain([first], placed):
            progress(f"Looking through {clip.path}", index, frame.nominal_count)
            if place == INSIDE:
                yield index, frame

    return sample_evenly(analysed(), least, partial(_describe, clip, detector, subjects), expected)


def _describe(clip: Clip, detector: Detector | None, subjects: int, numbered: tuple[int, Frame]) -> _Sample:
    assert clip.video
    index, frame = numbered
    thumbnail: Any = cv2.resize(frame.grey(), THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    if detector is None:
        return _Sample(clip.video, index, thumbnail, 0, None)
    found = subjects_in(detector, frame.rgb())[:subjects]
    sureness = (np.minimum(found.score, 1) * found.confidence.mean(axis=1)).sum() / subjects
    return _Sample(clip.video, index, thumbnail, float(sureness), found.points)


def _most_varied(samples: list[_Sample], count: int) -> list[_Sample]:
    return [samples[row] for row in representatives(np.array([sample.thumbnail for sample in samples]), count)]


def _with_pixels(samples: list[_Sample], progress: Progress) -> Iterator[PickedFrame]:
    for video in dict.fromkeys(sample.video for sample in samples):
        wanted = {sample.frame: sample.poses for sample in samples if sample.video == video}
        for index, frame in zip(range(max(wanted) + 1), read_frames(video, cores()), strict=False):
            if index in wanted:
                progress(f"Saving frames of {video.name}", index, max(wanted))
                yield PickedFrame(video, index, frame.rgb(), wanted[index])
