"""Running the silhouette detector on a clip, which takes one pass to learn it and another to find the animals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.detectors.options import SILHOUETTE, resolve_model
from pose_pipeline.engine.stage import Work
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.span import INSIDE, about_as_many_frames, place_of, placed_frames

if TYPE_CHECKING:
    from pose_pipeline.detectors.silhouette.detector import Grey, SilhouetteDetector
    from pose_pipeline.formats.video import Frame

_FRAMES_PER_REPORT = 64


def uses_silhouettes(clip: Clip) -> bool:
    return clip.settings.detector.model == SILHOUETTE == resolve_model(SILHOUETTE, clip.study_folder)


def silhouette_settings(clip: Clip) -> dict[str, Any]:
    """What the detector reads besides `detector:`. It learns only from the analysed frames, and inside the arena."""
    span = {"start_s": clip.metadata.start_s, "end_s": clip.metadata.end_s}
    rates = {"fps": [clip.metadata.fps, clip.settings.video.fps]} if any(span.values()) else {}
    return {"arena": clip.settings.arena, **span, **rates}


class Sampler:
    """Gathers a clip's samples from any pass over all of its frames."""

    def __init__(self, clip: Clip) -> None:
        from pose_pipeline.detectors.silhouette.samples import Samples

        self.samples, self._clip, self._expected = Samples(), clip, 0

    def offer(self, index: int, frame: "Frame") -> None:
        if not index:
            self._expected = about_as_many_frames(self._clip, frame)
        if place_of(self._clip, index, frame) == INSIDE:
            self.samples.offer(index, frame.grey, self._expected)


def learn_clip(clip: Clip, threads: int, sampler: Sampler | None = None) -> "SilhouetteDetector":
    """Without a `sampler` that has seen the clip, the clip is decoded for one."""
    from pose_pipeline.detectors.silhouette.detector import SilhouetteDetector

    if sampler is None or not sampler.samples.frames:
        sampler = Sampler(clip)
        for index, (_, frame) in enumerate(placed_frames(clip)):
            sampler.offer(index, frame)
    arena = clip.settings.arena
    return SilhouetteDetector(sampler.samples, f"recordings/{clip.path}", arena.contains if arena else None, threads)


def find_silhouettes(work: Work, detector: "SilhouetteDetector") -> Iterator[Candidates]:
    skipped = 0

    def analysed() -> Iterator["Grey"]:
        nonlocal skipped
        for index, (place, frame) in enumerate(placed_frames(work.clip)):
            if index % _FRAMES_PER_REPORT == 0:
                work.progress("detections", index, frame.nominal_count)
            if place == INSIDE:
                yield frame.grey
            else:
                skipped += 1

    return (replace(found, frame=found.frame + skipped) for found in detector.detect_frames(analysed()))
