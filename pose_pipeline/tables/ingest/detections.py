"""Candidate poses, from a detector or from other tools' files."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.core import limits
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.skeleton import LONE_KEYPOINT, Skeleton
from pose_pipeline.core.threads import batched, libraries_limited_to
from pose_pipeline.detectors.options import PERSON, SILHOUETTE
from pose_pipeline.detectors.protocol import detect_clip
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, X, Y, named
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.detector import build_detector, detector_files
from pose_pipeline.tables.ingest.silhouettes import find_silhouettes, learn_clip, silhouette_settings, uses_silhouettes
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
        Column("imported_track", "VARCHAR", "The identity that the pose file or the detector gave it, if any."),
        Column("pinned", "BOOLEAN", "Whether a person placed it."),
    ),
)
SOURCES = [source.name.lower() for source in Source]
_FRAMES_PER_BATCH, _FRAMES_PER_ROWS = 64, 1024
_POSES_FOR_SKELETON = 4096


def compute(work: Work) -> Iterator[Columns]:
    """Facts: the `skeleton` as a tree; the files' `track_names` and `landmarks`; the `decisions` about them; the tracks
    that are `apart` from the others' kind; and the keypoints of `objects`.
    """
    settings = work.clip.settings.detector
    work.facts.update(track_names=[], landmarks=[])
    if uses_silhouettes(work.clip):
        yield from _outlined(work)
        return
    with libraries_limited_to(work.threads) if settings.python else nullcontext():  # Built-ins set their own threads.
        yield from _detected(work) if settings.from_pixels else _imported(work)


def _imported(work: Work) -> Iterator[Columns]:
    from pose_pipeline.tables.ingest.imported import imported

    found = imported(work)
    poses, layout = found.poses, found.layout
    track_names = list(layout.subjects or poses.track_names)
    landmarks = [*(poses.landmarks.skeleton.keypoints if poses.landmarks else ())]
    landmarks += [poses.skeleton.keypoints[index] for index in layout.landmarks]
    work.facts.update(track_names=track_names, landmarks=landmarks, decisions=found.decisions)
    work.facts.update(apart=layout.apart, objects=layout.objects)
    skeleton = layout.skeleton(work.clip.settings.skeleton) if layout.keypoints else Skeleton((LONE_KEYPOINT,))
    sample = layout.poses(poses.series.every(len(poses.series) // _POSES_FOR_SKELETON + 1)).points
    work.facts["skeleton"] = complete_skeleton(skeleton, sample.reshape(-1, len(skeleton), 2)).to_json()
    for candidates in filter(len, poses.series.windows()):
        yield _rows(layout.poses(candidates), skeleton, track_names)


def _detected(work: Work) -> Iterator[Columns]:
    from pose_pipeline.formats.video import read_frames

    assert work.clip.video
    detector = build_detector(work.clip, work.threads)
    skeleton = work.clip.settings.skeleton.apply(detector.skeleton)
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
    work.facts["skeleton"] = complete_skeleton(skeleton, best).to_json()


def _outlined(work: Work) -> Iterator[Columns]:
    """Facts: the detector `followed` its subjects itself, and one keypoint is the `centre` of the whole body."""
    work.facts.update(followed=True, centre=["centre"])
    detector = learn_clip(work.clip, work.threads, work.shared.pop("sampler", None))
    skeleton = work.clip.settings.skeleton.apply(detector.skeleton)
    for found in filter(len, find_silhouettes(work, detector)):
        work.facts["track_names"] = [f"track_{number}" for number in range(detector.count)]
        work.facts.setdefault("skeleton", complete_skeleton(skeleton, found.points[:_POSES_FOR_SKELETON]).to_json())
        for start in np.unique(found.frame // _FRAMES_PER_ROWS) * _FRAMES_PER_ROWS:
            yield _rows(found.between(start, start + _FRAMES_PER_ROWS), detector.skeleton, work.facts["track_names"])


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
    named_files = {"files", "weights"} | (set() if clip.settings.detector.model in (SILHOUETTE, PERSON) else {"model"})
    detector = clip.settings.detector.model_dump(mode="json", exclude=named_files, exclude_none=True)
    more = silhouette_settings(clip) if uses_silhouettes(clip) else {}
    return {"detector": detector, "skeleton": clip.settings.skeleton, **more}


def _files(clip: Clip) -> dict[str, list[Path]]:
    if clip.settings.detector.from_pixels:
        return {"recording": clip.recording, "model": detector_files(clip)}
    crops = {"crop files": list(clip.crop_files.values())} if clip.crop_files else {}
    return {"recording": clip.recording, "pose files": clip.pose_files, **crops}


STAGE = Stage(TABLE, 5, compute, inputs=("flow_fields",), settings=_settings, files=_files)
