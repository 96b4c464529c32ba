"""Candidate poses, from a detector or from other tools' files."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import batched, libraries_limited_to
from pose_pipeline.detectors.protocol import detect_clip
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, X, Y, named
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.detector import build_detector, detector_files
from pose_pipeline.tables.ingest.stored_flow import StoredFlow
from pose_pipeline.tables.keypoint_rows import KeypointRows

TABLE = Table(
    "detections",
    "A row per keypoint of each candidate pose.",
    (
        FRAME,
        Column("candidate", "SMALLINT", "The pose's rank in its frame; 0 scores best."),
        Column("score", "FLOAT", "The pose's weight: never negative, and about 1 for a sure one."),
        KEYPOINT,
        X,
        Y,
        Column("confidence", "FLOAT", "The detector's belief in this point, from 0 to 1."),
        Column("source", "VARCHAR", "`detector`, or the kind of proposal that it is."),
        Column("network", "SMALLINT", "Which member of an ensemble of pose files it came from, in order of name."),
        Column("imported_track", "VARCHAR", "The identity that the pose file gave it, if any."),
        Column("pinned", "BOOLEAN", "Whether a person placed it."),
    ),
)
SOURCES = [source.name.lower() for source in Source]
_FRAMES_PER_BATCH = 64
_POSES_FOR_SKELETON = 4096


def compute(work: Work) -> Iterator[Columns]:
    """Facts: the `skeleton` as a tree, and the `track_names` and `landmarks` of the files."""
    settings = work.clip.settings.detector
    work.facts.update(track_names=[], landmarks=[])
    with libraries_limited_to(work.threads) if settings.python else nullcontext():  # Built-ins set their own threads.
        yield from _detected(work) if settings.from_pixels else _imported(work)


def _imported(work: Work) -> Iterator[Columns]:
    from pose_pipeline.tables.ingest.pose_files import read_ensemble

    clip, video = work.clip, work.open("flow_fields").facts
    if not clip.pose_files:
        pattern = f" that matches {clip.settings.detector.files!r}" if clip.settings.detector.files else ""
        raise UserError(
            f"recordings/{clip.path}: there is no pose file{pattern} beside it, and pose.yaml names no detector.model"
        )
    poses = read_ensemble(clip.pose_files, (video["width"], video["height"], video["frame_count"]) if video else None)
    landmarks = poses.landmarks.skeleton.keypoints if poses.landmarks else ()
    work.facts.update(track_names=poses.track_names, landmarks=list(landmarks))
    _keep_skeleton(work, poses.skeleton, poses.series.every(len(poses.series) // _POSES_FOR_SKELETON + 1).points)
    for candidates in poses.series.windows():
        yield _rows(candidates, poses.skeleton, poses.track_names)


def _detected(work: Work) -> Iterator[Columns]:
    from pose_pipeline.formats.video import read_frames

    assert work.clip.video
    detector = build_detector(work.clip, work.threads)
    work.clip.settings.skeleton.apply(detector.skeleton)  # A wrong name should fail now, not after the last frame.
    images = (frame.rgb() for frame in read_frames(work.clip.video, max(work.threads // 2, 1)))
    flow = work.open("flow_fields")
    best, done = Candidates.empty(len(detector.skeleton)).points, 0
    for frames in batched(detect_clip(detector, images, StoredFlow(flow)), _FRAMES_PER_BATCH):
        limits.check_limit("the detector", "poses in one frame", max(map(len, frames)), limits.CANDIDATES_PER_FRAME)
        candidates = Candidates.concatenate(frames)
        if len(best) < _POSES_FOR_SKELETON:
            best = np.concatenate([best, candidates.points[candidates.rank == 0]])
        yield _rows(candidates, detector.skeleton)
        done += len(frames)
        work.progress("detections", done, flow.row_count + 1)
    _keep_skeleton(work, detector.skeleton, best)


def _keep_skeleton(work: Work, skeleton: Skeleton, points: Floats) -> None:

    work.facts["skeleton"] = complete_skeleton(work.clip.settings.skeleton.apply(skeleton), points).to_json()


def _rows(candidates: Candidates, skeleton: Skeleton, track_names: Sequence[str] = ()) -> Columns:
    cells = KeypointRows(candidates)
    return cells.columns(skeleton.keypoints) | {
        "candidate": cells.of(candidates.rank),
        "score": cells.of(candidates.score),
        "source": named(cells.of(candidates.source), SOURCES),
        "network": cells.of(candidates.network),
        "imported_track": named(cells.of(candidates.identity), track_names),
        "pinned": cells.of(candidates.pinned),
    }


def _settings(clip: Clip) -> dict[str, Any]:
    # A model or pose file counts by its content, so its name is left out.
    detector = clip.settings.detector.model_dump(mode="json", exclude={"model", "files"}, exclude_none=True)
    return {"detector": detector, "skeleton": clip.settings.skeleton}


def _files(clip: Clip) -> dict[str, list[Path]]:
    source = {"model": detector_files(clip)} if clip.settings.detector.from_pixels else {"pose files": clip.pose_files}
    return {"recording": clip.recording, **source}


STAGE = Stage(TABLE, 3, compute, inputs=("flow_fields",), settings=_settings, files=_files)
