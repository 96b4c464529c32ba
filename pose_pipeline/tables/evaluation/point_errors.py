"""How far each labelled keypoint is from its estimate."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.algorithms.accuracy.identity import OwnTracks
from pose_pipeline.algorithms.accuracy.keypoints import subject_size
from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, Pairs, distances, take
from pose_pipeline.algorithms.accuracy.tracks import nearest_tracks, velocity_errors
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, KEYPOINT, Column, Columns, Table, named
from pose_pipeline.tables.evaluation.comparison import INPUTS, Window, compare, settings_read
from pose_pipeline.tables.evaluation.labels import INSTANCE

TABLE = Table(
    "point_errors",
    "A row per labelled keypoint that the poses' skeleton has. An error is NULL where the estimate is missing.",
    (
        FRAME,
        INSTANCE,
        KEYPOINT,
        Column("size_px", "FLOAT", "The longer side of the box around the labelled pose."),
        Column("detected", "BOOLEAN", "Whether some pose detects that label."),
        Column("track", "VARCHAR", "The pose that does, or else the nearest that detects nothing."),
        Column("error_px", "FLOAT", "The distance to that pose's keypoint."),
        Column(
            "own_track", "VARCHAR", "The subject's track over the whole clip; `track` if labels have no identities."
        ),
        Column("own_error_px", "FLOAT", "The distance to that track's keypoint."),
        Column("velocity_error_px", "FLOAT", "How far that track's step from the previous frame is from the label's."),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    if (both := compare(work)) is None:
        return
    pairs = (Pairs.of(window.predicted, window.truth) for window in both.windows())
    own_tracks = nearest_tracks(pairs, both.settings.wrong_px) if both.has_identities else None
    for window in both.windows(frames_before=1):  # a velocity needs the previous frame
        yield _rows(window, both.keypoints, own_tracks)


def _rows(window: Window, keypoints: tuple[str, ...], own_tracks: OwnTracks | None) -> Columns:
    truth, predicted, nearest = window.truth, window.predicted, window.compared_with
    own = own_tracks.partners(Pairs.of(predicted, truth)) if own_tracks else nearest
    own_points = take(predicted.points, own)
    cell = pose, keypoint = np.nonzero(np.isfinite(truth.points[..., 0]) & (truth.frame >= window.start)[:, None])
    return {
        "frame": truth.frame[pose],
        "instance": window.instance[pose],
        "keypoint": named(keypoint, keypoints),
        "size_px": subject_size(truth.points)[pose],
        "detected": window.detected_by[pose] != UNMATCHED,
        "track": window.tracks(nearest[pose]),
        "error_px": distances(take(predicted.points, nearest), truth.points)[cell],
        "own_track": window.tracks(own[pose]),
        "own_error_px": distances(own_points, truth.points)[cell],
        "velocity_error_px": velocity_errors(own_points, truth)[cell] if own_tracks else np.full(len(pose), np.nan),
    }


STAGE = Stage(TABLE, 1, compute, inputs=INPUTS, settings=settings_read("wrong_px"))
