"""A plain CSV that labels frames of the recording beside it."""

from pathlib import Path

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.formats.poses import plain_csv
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES, numbered_images

LABELS_SUFFIX = "labels.csv"


def read_plain_labels(path: Path, store: FrameStore) -> LabelledSet:
    labels, video = plain_csv.read_plain_csv(path), _recording_of(path)
    frames, starts = np.unique(labels.candidates.frame, return_index=True)
    images = (
        LabelledImage(f"{video.name} frame {frame}", str(video), poses, store.loader(video, frame))
        for frame, poses in zip(frames.tolist(), np.split(labels.candidates.points, starts)[1:], strict=True)
    )
    return LabelledSet(labels.skeleton, tuple(images))


def _recording_of(labels: Path) -> Path:
    """`a.labels.csv` labels `a.mp4` or the images in `a/`. A bare `labels.csv` labels the one recording beside it."""
    name = labels.name.removesuffix(LABELS_SUFFIX).removesuffix(".csv").rstrip("._")
    named = [path for path in labels.parent.iterdir() if not name or name in (path.stem, path.name)]
    recordings = [path for path in named if path.suffix.lower() in VIDEO_SUFFIXES or numbered_images(path)]
    if len(recordings) != 1:
        raise UserError(f"{labels}: needs one recording of the same name beside it, and there are {len(recordings)}")
    return recordings[0]
