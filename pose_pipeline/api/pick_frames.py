"""Which of a study's frames are worth labelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from pose_pipeline.algorithms.frame_selection import representatives, sample_evenly
from pose_pipeline.api.outputs import check_outside_inputs
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import SILHOUETTE, resolve_model
from pose_pipeline.detectors.protocol import Detector
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.labels.new_project import PickedFrame, write_labelling_project
from pose_pipeline.formats.video import Frame, read_frames
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.span import INSIDE, about_as_many_frames, placed_frames
from pose_pipeline.study.study import Study
from pose_pipeline.tables.ingest.detector import build_detector
from pose_pipeline.tables.ingest.silhouettes import learn_clip, uses_silhouettes

PLACEHOLDERS = "keypoint1,keypoint2,keypoint3"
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
    confidence: float
    poses: Floats | None


def pick_frames(
    study: Path, clips: Sequence[str] | None, out: Path | None, count: int, tool: Literal["deeplabcut", "sleap"],
    keypoints: str | None, subjects: int | None, unsure: bool, model: str | None, progress: Progress,
) -> Path:  # fmt: skip
    """Write a labelling project with varied frames, or with those that a detector is unsure of. Returns its file."""
    opened = Study(study)
    filmed = opened.filmed(clips)
    if not filmed:
        raise UserError(f"{opened.folder / 'recordings'}: there is no video to pick frames from")
    expected = [subjects or clip.metadata.count or clip.settings.tracking.count or 1 for clip in filmed]
    folder = out or opened.folder / "labelling"
    check_outside_inputs(opened, folder, "the frames")
    if unsure or model:
        if keypoints is not None:
            raise UserError("--keypoints has no effect with a detector, which has its own")
        detectors = _detectors(filmed, model)
        skeleton = detectors[0].skeleton
        frames = _unsure_frames(filmed, count, detectors, expected, progress)
    else:
        skeleton = _named(PLACEHOLDERS if keypoints is None else keypoints)
        frames = _varied_frames(filmed, count, progress)
    return write_labelling_project(folder, frames, skeleton, tool, max(expected))


def _named(keypoints: str) -> Skeleton:
    names = tuple(name.strip() for name in keypoints.split(","))
    if "" in names or len(set(names)) < len(names):
        raise UserError(f"--keypoints takes different names with commas between them, not {keypoints!r}")
    return Skeleton(names)


def _detectors(clips: list[Clip], model: str | None) -> list[Detector]:
    """One for each clip. Clips with the same settings share one, unless it learns each clip's own background."""
    if model:
        named = resolve_model(model, Path())
        return (
            [learn_clip(clip, cores()) for clip in clips] if named == SILHOUETTE else [load_model(named)] * len(clips)
        )
    built: dict[int, Detector] = {}
    keys = [id(clip if uses_silhouettes(clip) else clip.settings) for clip in clips]
    for key, clip in zip(keys, clips, strict=True):
        if not clip.settings.detector.from_pixels:
            raise UserError(f"recordings/{clip.path}: pose.yaml names no detector for it; give one with --model")
        if key not in built:
            built[key] = build_detector(clip, threads=1)
        if len({detector.skeleton.keypoints for detector in built.values()}) > 1:
            raise UserError(f"recordings/{clip.path}: its detector has other keypoints; pick from it alone")
    return [built[key] for key in keys]


def _varied_frames(clips: Sequence[Clip], count: int, progress: Progress) -> Iterator[PickedFrame]:
    """Frames that differ from each other, shared evenly among the clips."""
    shares = np.diff(np.linspace(0, count, len(clips) + 1).round()).astype(int)
    shared = [(clip, share) for clip, share in zip(clips, shares.tolist(), strict=True) if share]

    def pick(job: tuple[Clip, int]) -> list[_Sample]:
        clip, share = job
        return _most_varied(_samples(clip, max(share * SAMPLES_PER_PICK, FEWEST_SAMPLES), None, 0, progress), share)

    for picked in map_ahead(pick, shared, cores()):
        yield from _with_pixels(picked, progress)


def _unsure_frames(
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
    seen = sorted((sample for sample in samples if sample.confidence), key=lambda sample: sample.confidence)
    empty = [sample for sample in samples if not sample.confidence]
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
    confidence = (np.minimum(found.score, 1) * found.confidence.mean(axis=1)).sum() / subjects
    return _Sample(clip.video, index, thumbnail, float(confidence), found.points)


def _most_varied(samples: list[_Sample], count: int) -> list[_Sample]:
    return [samples[row] for row in representatives(np.array([sample.thumbnail for sample in samples]), count)]


def _with_pixels(samples: list[_Sample], progress: Progress) -> Iterator[PickedFrame]:
    for video in dict.fromkeys(sample.video for sample in samples):
        wanted = {sample.frame: sample.poses for sample in samples if sample.video == video}
        for index, frame in zip(range(max(wanted) + 1), read_frames(video, cores()), strict=False):
            if index in wanted:
                progress(f"Saving frames of {video.name}", index, max(wanted))
                yield PickedFrame(video, index, frame.rgb(), wanted[index])
