"""The centre, heading and length of the body in each pose. All metrics take positions and steps from here."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from pose_pipeline.algorithms.body.measures import body_centres, body_ends, body_lengths, jitter
from pose_pipeline.algorithms.clip.pauses import frame_durations
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import FRAME, TIME, TRACK, Column, Columns, Table, X, Y
from pose_pipeline.tables.ingest.frames import resumes
from pose_pipeline.tables.keypoint_rows import StoredPoses

TABLE = Table(
    "centres",
    "A row per track and frame with a pose: the body's centre, which does not jump when a keypoint drops out.",
    (
        FRAME,
        TIME,
        TRACK,
        X,
        Y,
        Column("square_x", "FLOAT", "`x` in square pixels, in which lengths and angles are measured.", is_added=True),
        Column("duration_s", "DOUBLE", "How long the frame lasts: until the next one, or until a pause."),
        Column("step_px", "FLOAT", "How far the centre has moved since the frame before; NULL after a gap or pause."),
        Column("step_s", "DOUBLE", "The real time that the step took; NULL after a gap or pause."),
        Column("heading_deg", "FLOAT", "From back to front: 0 is right and 90 is down. NULL if either is missing."),
        Column("length_px", "FLOAT", "From nose to tail base, or failing such names between the outermost keypoints."),
        Column("jitter_px", "FLOAT", "Its keypoints' mean distance from midway between the frames on either side."),
        Column("points", "SMALLINT", "How many keypoints the pose has."),
        Column("repaired", "SMALLINT", "How many of them are repaired."),
        Column("filled", "SMALLINT", "How many of them are filled."),
    ),
)
WINDOW_FRAMES = 2048
MARGIN_FRAMES = 256
_MARKED = ("repaired", "filled")


def compute(work: Work) -> Iterator[Columns]:
    frames, poses, analysis = work.open("frames"), work.open("poses"), work.clip.settings.analysis
    time_s = np.asarray(frames.read(["time_s"])[0])
    duration_s, follows_pause = frame_durations(time_s, 1 / frames.facts["fps"])[0], resumes(frames)
    aspect = np.array([frames.facts.get("pixel_aspect", 1.0), 1.0])
    keypoints = work.open("skeletons").read(["keypoint"])[0].to_pylist()
    fixed = poses.facts["scales"].get("fixed", [])
    body = [index for index in range(len(keypoints)) if index not in fixed]
    if not poses.row_count:  # A file in which nobody was seen may name no keypoints.
        return
    central = analysis.centre or work.open("skeletons").facts.get("centre")
    core = _indices("centre", central, keypoints) if central else body
    ends = body_ends(keypoints)
    back, front = _indices("heading", analysis.heading, keypoints) if analysis.heading else ends
    at_seam: dict[str, Floats] = {}
    for start in range(0, len(time_s), WINDOW_FRAMES):
        stop = start + WINDOW_FRAMES
        for track, frame, points, origin in _by_track(poses, start - MARGIN_FRAMES, stop + MARGIN_FRAMES, keypoints):
            points[:, fixed] = points[:, fixed] if analysis.centre else np.nan
            centre = body_centres((points := points * aspect)[:, core])
            if np.isnan(centre).any():
                centre = body_centres(points)
            if track in at_seam and start - 1 in frame:
                # Two windows disagree about a keypoint that is missing for longer than the margin. Fade that out.
                fade = np.interp(frame, [start - 1, stop - 1], [1, 0])[:, None]
                centre += fade * (at_seam.pop(track) - centre[frame == start - 1])
            if stop - 1 in frame:
                at_seam[track] = centre[frame == stop - 1]
            stepped = np.diff(frame, prepend=frame[0]) == 1
            stepped &= ~follows_pause[frame]
            columns = {
                "frame": frame,
                "time_s": time_s[frame],
                "x": centre[:, 0] / aspect[0],
                "square_x": centre[:, 0],
                "y": centre[:, 1],
                "duration_s": duration_s[frame],
                "step_px": np.where(stepped, np.hypot(*np.diff(centre, axis=0, prepend=centre[:1]).T), np.nan),
                "step_s": np.where(stepped, duration_s[frame - 1], np.nan),
                "heading_deg": _heading(centre if back is None else points[:, back], points, front),
                "length_px": body_lengths(points, *ends),
                "jitter_px": jitter(points, frame),
                "points": np.isfinite(points[..., 0]).sum(axis=1),
            } | {name: (origin == code).sum(axis=1) for code, name in enumerate(_MARKED)}
            own = (frame >= start) & (frame < stop)
            yield {name: values[own] for name, values in columns.items()} | {"track": pa.repeat(track, own.sum())}


def _by_track(
    stored: StoredTable, start: int, stop: int, keypoints: Sequence[str]
) -> Iterator[tuple[str, Ints, Floats, Ints]]:
    """Each track's name, its (T,) frames, (T, K, 2) points, and (T, K) origins as indices into `_MARKED` or -1."""
    rows = StoredPoses(stored, start, stop, keypoints, ["x", "y", "origin"])
    points, origin = rows.points().astype(float), rows.spread("origin", np.int8(-1), _MARKED)
    for name, track in sorted((stored.facts["track_names"][track], track) for track in np.unique(rows.track)):
        own = rows.track == track
        yield name, rows.frame[own], points[own], origin[own]


def _heading(back: Floats, points: Floats, front: int | None) -> Floats:
    if front is None:
        return np.full(len(points), np.nan)
    dx, dy = (points[:, front] - back).T
    return np.where(np.hypot(dx, dy) > 1e-6, np.degrees(np.arctan2(dy, dx)), np.nan)


def _indices(key: str, names: Sequence[str], keypoints: list[str]) -> list[int]:
    if unknown := [name for name in names if name not in keypoints]:
        raise UserError(f"pose.yaml: analysis.{key} names {unknown[0]!r}, but the keypoints are {', '.join(keypoints)}")
    return [keypoints.index(name) for name in names]


STAGE = Stage(
    TABLE,
    4,
    compute,
    inputs=("frames", "skeletons", "poses"),
    settings=lambda clip: {"analysis": clip.settings.analysis.model_dump(include={"centre", "heading"})},
    needs_recording=False,
)
