"""Which of a study's frames are worth labelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pose_pipeline.algorithms.variety import representatives, sample_evenly
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.progress import Progress
from pose_pipeline.detectors.protocol import Detector
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.labels.new_project import PickedFrame
from pose_pipeline.formats.video import Frame, read_frames
from pose_pipeline.pipeline.clip import Clip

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
    for clip, share in zip(clips, shares.tolist(), strict=True):
        if share:
            samples = _samples(clip, max(share * SAMPLES_PER_PICK, FEWEST_SAMPLES), None, 0, progress)
            yield from _with_pixels(_most_varied(samples, share), progress)


def unsure_frames(
    clips: Sequence[Clip], count: int, detectors: Iterator[Detector], subjects: Sequence[int], progress: Progress
) -> Iterator[PickedFrame]:
    """Varied frames among those in which each clip's detector is least sure of that clip's number of `subjects`."""
    least = max(count * SAMPLES_PER_PICK, FEWEST_SAMPLES) // len(clips) + SAMPLES_PER_PICK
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
    return sample_evenly(_analysed(clip, progress), least, partial(_describe, clip, detector, subjects))


def _analysed(clip: Clip, progress: Progress) -> Iterator[tuple[int, Frame]]:
    assert clip.video
    metadata = clip.metadata
    for index, frame in enumerate(read_frames(clip.video)):
        progress(f"Looking through {clip.path}", index, 0)
        fps = metadata.fps or (clip.settings.video.fps if frame.time_s is None else None)
        time_s = index / fps if fps else frame.time_s
        if time_s is not None and time_s >= (metadata.end_s or np.inf):
            return
        if time_s is None or time_s >= (metadata.start_s or 0):
            yield index, frame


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
        for index, frame in zip(range(max(wanted) + 1), read_frames(video), strict=False):
            if index in wanted:
                progress(f"Saving frames of {video.name}", index, max(wanted))
                yield PickedFrame(video, index, frame.rgb(), wanted[index])
