"""A study's own surest poses, as labels to train on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_mean, lengths
from pose_pipeline.api.final_poses import current_poses
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.formats.export.clip import ClipPoses
from pose_pipeline.formats.labels.frame_store import FrameStore
from pose_pipeline.study.study import Study

FRAMES = 200
"""About so many frames are taken from a study, shared evenly among its recordings."""
FEWEST_FRAMES = 10
SURE = 0.9
"""A pose is sure if its mean confidence is at least this share of what the best quarter of its clip's poses reach."""


@dataclass(frozen=True)
class SurePoses:
    labelled: LabelledSet
    outlined: frozenset[str]
    """The groups whose poses are silhouettes', so that their animals can be cut out and pasted."""


def sure_poses(folder: Path) -> SurePoses:
    study, store = Study(folder), FrameStore()
    if not (clips := study.filmed(None)):
        raise UserError(f"{study.folder / 'recordings'}: there is no video to learn from")
    clips = clips[:: len(clips) // FRAMES + 1]
    images, outlined, skeletons = [], set(), {}
    for clip in clips:
        assert clip.video
        with study.reading(clip.key):
            poses = current_poses(study, clip.key)
            doubted = study.lake.open("doubtful_moments", clip.key).read(["start_frame", "end_frame"])
            chosen = _sure_frames(poses, np.column_stack(doubted.columns), FRAMES // len(clips))
            if study.lake.open("detections", clip.key).facts.get("followed"):
                outlined.add(clip.path)
        skeletons[poses.skeleton.keypoints] = poses.skeleton
        if len(skeletons) > 1:
            raise UserError(f"recordings/{clip.path}: its keypoints differ from those of {clips[0].path}")
        images += [
            LabelledImage(f"{clip.path} frame {frame}", clip.path, points, store.loader(clip.video, frame))
            for frame, points in chosen.items()
        ]
    if len(images) < FEWEST_FRAMES:
        raise UserError(
            f"{study.folder}: only {len(images)} frames have a sure pose for every subject, which is too few"
        )
    return SurePoses(LabelledSet(poses.skeleton, tuple(images)), frozenset(outlined))


def _sure_frames(poses: ClipPoses, doubted: Ints, count: int) -> dict[int, Floats]:
    """Frames in which every subject is sure, since one that is left out would be learned as background.

    They are spaced by how far the subjects have moved, so that a long rest gives few of them.
    """
    tracks = len(poses.track_names)
    if not tracks:
        return {}
    belief, middle = [], []
    for window in poses.windows():
        values = window.dense(tracks)
        belief.append(np.nan_to_num(values[..., 2]).mean(axis=2))
        middle.append(known_mean(values[..., :2], axis=2))
    confidence, centre = np.concatenate(belief), np.concatenate(middle)
    is_seen = np.isfinite(centre[..., 0])
    is_there = np.maximum.accumulate(is_seen) & np.maximum.accumulate(is_seen[::-1])[::-1]
    is_sure = (~is_there | (confidence >= SURE * np.quantile(confidence[is_seen], 0.75))).all(axis=1) & is_seen.any(
        axis=1
    )
    for start, end in doubted:
        is_sure[start : end + 1] = False
    if not len(sure := np.flatnonzero(is_sure)):
        return {}
    travel = np.cumsum(np.nansum(lengths(np.diff(centre, axis=0, prepend=centre[:1])), axis=1)[sure] + 1e-3)
    frames = np.unique(sure[np.searchsorted(travel, (np.arange(count) + 0.5) / count * travel[-1])])
    return {
        int(frame): values[frame - window.frames.start, is_seen[frame], :, :2]
        for window in poses.windows()
        for values in [window.dense(tracks)]
        for frame in frames[(frames >= window.frames.start) & (frames < window.frames.stop)]
    }
