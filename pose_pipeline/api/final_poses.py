"""A clip's final poses, read back from the lake."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.engine.plan import plan_clip
from pose_pipeline.formats.export.clip import ORIGINS, SOFTWARE, ClipPoses, PoseWindow
from pose_pipeline.formats.suffixes import natural_order, numbered_images
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.study.study import Study
from pose_pipeline.tables.keypoint_rows import StoredPoses
from pose_pipeline.tables.stages import STAGES

if TYPE_CHECKING:
    import xarray

_POINTS_PER_WINDOW = 2**18
_FIRST_SINGULAR_MOVEMENT = (0, 17)


def load_poses(study: Path | str, clip: Path | str) -> "xarray.Dataset":
    """One clip's final poses, in the layout of the `movement` package.

    Parameters
    ----------
    study : path
        The study's folder.
    clip : str or path
        The clip's key, its recording's path, or that recording's name where it is unique.

    Returns
    -------
    xarray.Dataset
        `position` in pixels over `(time, space, keypoints, individuals)`, and `confidence` over the same without
        `space`. Both are NaN where a point is missing. `time` is each frame's real time in seconds. Where `movement`
        0.17 or later is installed, the last two dimensions have its names, `keypoint` and `individual`.

    Raises
    ------
    UserError
        If the poses are stale or failed, or `clip` fits several clips.

    Examples
    --------
    >>> import pose_pipeline
    >>> poses = pose_pipeline.load_poses("maze", "a.mp4")
    >>> poses.position.shape
    (30, 2, 5, 2)
    >>> float(poses.time[-1].round(3)), poses.attrs["fps"]
    (0.967, 30.0)
    """
    import xarray

    opened = Study(study)
    key, *others = opened.keys_of(clip)
    if others:
        raise UserError(f"{str(clip)!r} fits {opened.paths[key]}, {opened.paths[others[0]]} and maybe more; name one")
    with opened.reading(key):
        poses = current_poses(opened, key)
        values = np.concatenate([window.dense(len(poses.track_names)) for window in poses.windows()]).transpose(
            0, 3, 2, 1
        )
    installed = (tuple(map(int, each.version.split(".")[:2])) for each in distributions(name="movement"))
    plural = "" if any(version >= _FIRST_SINGULAR_MOVEMENT for version in installed) else "s"
    names = {f"keypoint{plural}": list(poses.skeleton.keypoints), f"individual{plural}": list(poses.track_names)}
    return xarray.Dataset(
        {"position": (("time", "space", *names), values[:, :2]), "confidence": (("time", *names), values[:, 2])},
        {"time": poses.time_s, "space": ["x", "y"], **names},
        {
            "source_software": SOFTWARE,
            "source_file": poses.name,
            "ds_type": "poses",
            "fps": poses.fps,
            "time_unit": "seconds",
        },
    )


def current_poses(study: Study, key: str) -> ClipPoses:
    """Use them while `reading` the clip. Poses from old settings are refused: they would pass for the result."""
    plan = plan_clip(STAGES, study, study.clip(key))
    if (table := plan.tables["poses"]).needs_work:
        stale = f"poses are {table.state} ({table.reason}); use `run` first"
        raise UserError(f"{plan.path}: {f'it failed in {plan.reason}' if plan.state == 'failed' else stale}")
    if not table.is_current:
        raise UserError(f"{plan.path} has no poses; `pose-pipeline status` says why")
    poses, frames = study.lake.open("poses", key), study.lake.open("frames", key)
    skeleton = Skeleton.from_json(study.lake.open("detections", key).facts["skeleton"])
    spans = _track_spans(poses)
    tracks = tuple(sorted(spans, key=lambda name: (natural_order(name), name)))
    video = study.clips[key].video if key in study.clips else None
    return ClipPoses(
        name=study.paths[key],
        video=list(map(str, numbered_images(video) or [video])) if video else [],
        size=(frames.facts["width"], frames.facts["height"]) if frames.facts["width"] else None,
        fps=frames.facts["fps"],
        time_s=np.asarray(frames.read(["time_s"])["time_s"]),
        skeleton=skeleton,
        track_names=tracks,
        read_tracks=partial(_windows, poses, frames.row_count, skeleton, spans),
        metadata_of=partial(study.metadata.cells, study.paths[key]),
    )


def _track_spans(poses: StoredTable) -> dict[str, range]:
    """For each track that has a pose, frames that include all of them."""
    spans: dict[str, range] = {}
    for batch in poses.batches(["frame", "track"]):
        frame = np.asarray(batch["frame"])
        here = range(frame.min(), frame.max() + 1)
        for name in batch["track"].unique().to_pylist():
            known = spans.get(name, here)
            spans[name] = range(min(known.start, here.start), max(known.stop, here.stop))
    return spans


def _windows(
    poses: StoredTable, frame_count: int, skeleton: Skeleton, spans: dict[str, range], tracks: tuple[str, ...]
) -> Iterator[PoseWindow]:
    """The poses of these `tracks`. Frames outside their `spans` are not read."""
    points_per_frame = max(len(tracks) * len(skeleton), poses.row_count // frame_count, 1)
    length = max(_POINTS_PER_WINDOW // points_per_frame, 256)
    index = np.array([tracks.index(name) if name in tracks else -1 for name in poses.facts["track_names"]], int)
    for start in range(0, frame_count, length):
        frames = range(start, min(start + length, frame_count))
        is_present = any(spans[name].start < frames.stop and start < spans[name].stop for name in tracks)
        stored = StoredPoses(
            poses,
            *((start, frames.stop) if is_present else (0, 0)),
            skeleton.keypoints,
            ["x", "y", "confidence", "origin"],
        )
        track = index[stored.track]
        order = np.lexsort((track, stored.frame))
        confidence, origin = stored.spread("confidence", np.float32(0)), stored.spread("origin", -1, ORIGINS)
        columns = stored.frame, track, stored.points(), np.nan_to_num(confidence), origin
        yield PoseWindow(frames, *(column[order[track[order] >= 0]] for column in columns))
