"""Images with known poses, as trainers take them."""

from collections.abc import Callable
from dataclasses import dataclass

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.skeleton import Skeleton


@dataclass(frozen=True)
class LabelledImage:
    name: str
    """The image's name in messages: a file name, or a video and frame."""
    group: str
    """The video or folder it came from. Images of one group are alike, which matters when some are held out."""
    poses: Floats
    """(subjects, K, 2) pixels; NaN where a keypoint is hidden or unlabelled."""
    load: Callable[[], Image]


@dataclass(frozen=True)
class LabelledSet:
    skeleton: Skeleton
    images: tuple[LabelledImage, ...]
