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
    """Anything that finds poses in an image. A class needs only these two members, and no base class.

    Attributes
    ----------
    skeleton
        The keypoints of the poses that it finds.

    Examples
    --------
    >>> class Darkest:
    ...     skeleton = Skeleton(("body",))
    ...
    ...     def detect(self, image):
    ...         y, x = np.unravel_index(image.sum(axis=2).argmin(), image.shape[:2])
    ...         return Candidates.of([[(x, y)]])
    >>> image = np.full((48, 64, 3), 255, np.uint8)
    >>> image[10, 30] = 0
    >>> isinstance(Darkest(), Detector), Darkest().detect(image).points.tolist()
    (True, [[[30.0, 10.0]]])
    """

    @property
    def skeleton(self) -> Skeleton: ...

    def detect(self, image: Image) -> Candidates:
        """Find the candidate poses in one image.

        Parameters
        ----------
        image
            (height, width, 3) RGB bytes.

        Returns
        -------
        Candidates
            Any number of poses. With several for one subject, limb mixing can choose among them.
        """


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
