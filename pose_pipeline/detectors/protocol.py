"""What the pipeline asks of a detector."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.skeleton import Skeleton


@runtime_checkable
class Detector(Protocol):
    @property
    def skeleton(self) -> Skeleton: ...

    def detect(self, image: Image) -> Candidates:
        """Candidate poses in one (height, width, 3) RGB image: several per subject if it can, none if it is empty."""


@runtime_checkable
class VideoDetector(Detector, Protocol):
    """A detector that does better, or goes faster, when it sees a clip's frames in order."""

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        """Yield one `Candidates` for each image, in order. The caller sets their `frame`."""


def detect_clip(detector: Detector, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
    """Yield each image's candidates, with frames numbered from 0."""
    found = detector.detect_video(images, flow) if isinstance(detector, VideoDetector) else map(detector.detect, images)
    for frame, candidates in enumerate(found):
        yield replace(candidates, frame=np.full(len(candidates), frame))
