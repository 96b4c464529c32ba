"""The moments that a person should look at before trusting identities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import centres, lengths
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import Column, Columns, Table
from pose_pipeline.tables.keypoint_rows import StoredPoses
from pose_pipeline.tables.tracking.inputs import INPUT_TABLES, inputs_of
from pose_pipeline.tables.tracking.poses import ORIGINS

REASONS = {
    "contact": "one track could well have continued as the other",
    "reappeared": "a track comes back after an absence, and may be another subject",
    "jumped": "a track moves more than its own size in one frame",
    "renamed": "the pose file's name for the subject changes here",
    "repaired": "most of a pose was put right or filled for several frames",
}
TABLE = Table(
    "doubtful_moments",
    "A row per run of frames in which tracking may have gone wrong. A corrections file settles it.",
    (
        Column("start_frame", "INTEGER", "The first frame."),
        Column("end_frame", "INTEGER", "The last frame."),
        Column("frames", "INTEGER[]", "Those two as a list."),
        Column("time_s", "DOUBLE", "When it starts."),
        Column("tracks", "VARCHAR[]", "The tracks concerned."),
        Column("reason", "VARCHAR", "; ".join(f"`{name}`: {meaning}" for name, meaning in REASONS.items()) + "."),
    ),
)
_JOINED_WITHIN_S = 0.5
_LEAST_REPAIR_FRAMES = 8


@dataclass(order=True)
class _Moment:
    start: int
    end: int
    tracks: tuple[int, ...]
    reason: str


def compute(work: Work) -> Iterator[Columns]:
    inputs, names = inputs_of(work), work.open("poses").facts["track_names"]
    moments: list[_Moment] = []
    latest: dict[tuple[tuple[int, ...], str], _Moment] = {}
    windows, keypoints = list(inputs.windows()), inputs.skeleton.keypoints
    for found in (_of_identity(work, windows, keypoints), _of_poses(work, windows, keypoints)):
        for moment in found:
            earlier = latest.get((moment.tracks, moment.reason))
            reach = 1 if moment.reason == "repaired" else inputs.frames_in(_JOINED_WITHIN_S)
            if earlier and moment.start - earlier.end <= reach:
                earlier.end = max(earlier.end, moment.end)
            else:
                moments.append(moment)
                latest[moment.tracks, moment.reason] = moment
    moments = sorted(m for m in moments if m.reason != "repaired" or m.end - m.start + 1 >= _LEAST_REPAIR_FRAMES)
    yield {
        "start_frame": [each.start for each in moments],
        "end_frame": [each.end for each in moments],
        "frames": [[each.start, each.end] for each in moments],
        "time_s": [inputs.time_s[each.start] for each in moments],
        "tracks": [sorted(names[track] for track in each.tracks) for each in moments],
        "reason": [each.reason for each in moments],
    }


def _of_identity(work: Work, windows: list[tuple[int, int]], keypoints: tuple[str, ...]) -> Iterator[_Moment]:
    stored, file_names = work.open("trajectories"), work.open("detections").facts["track_names"]
    called: dict[int, int] = {}
    for start, stop in windows:
        rows = StoredPoses(stored, start, stop, keypoints, ["rival", "imported_track"])
        rival = rows.each("rival", stored.facts["track_names"])
        for row in np.flatnonzero(rival >= 0):
            frame, pair = int(rows.frame[row]), sorted((int(rows.track[row]), int(rival[row])))
            yield _Moment(frame, frame, tuple(pair), "contact")
        name = rows.each("imported_track", file_names)
        for track in np.unique(rows.track[name >= 0]).tolist():
            own = np.flatnonzero((rows.track == track) & (name >= 0))
            changes = np.diff(name[own], prepend=called.get(track, name[own[0]])) != 0
            yield from (_Moment(frame, frame, (track,), "renamed") for frame in rows.frame[own[changes]].tolist())
            called[track] = name[own[-1]]


def _of_poses(work: Work, windows: list[tuple[int, int]], keypoints: tuple[str, ...]) -> Iterator[_Moment]:
    stored = work.open("poses")
    last_seen: dict[int, int] = {}
    for start, stop in windows:
        rows = StoredPoses(stored, start - 1, stop, keypoints, ["x", "y", "origin"])
        points, origin = rows.points(), rows.spread("origin", -1, ORIGINS)
        guessed = (origin > 0).sum(axis=1) > (origin == 0).sum(axis=1)
        for track in np.unique(rows.track).tolist():
            own = np.flatnonzero(rows.track == track)
            frame = rows.frame[own]
            before = np.append(last_seen.get(track, frame[0]), frame[:-1])
            step = np.append(0, lengths(centres(np.diff(points[own], axis=0))))
            last_seen[track] = int(frame[-1])
            jumped = (frame - before == 1) & (step > stored.facts["scales"]["size_px"])
            for reason, first, when in (
                ("reappeared", before, frame - before > 1),
                ("jumped", before, jumped),
                ("repaired", frame, guessed[own]),
            ):
                yield from (_Moment(int(first[row]), int(frame[row]), (track,), reason) for row in np.flatnonzero(when))


STAGE = Stage(TABLE, 1, compute, inputs=(*INPUT_TABLES, "trajectories", "poses"))
