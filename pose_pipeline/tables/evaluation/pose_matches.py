"""Which pose detects which label, and the errors that belong to a whole pose."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pose_pipeline.algorithms.accuracy.identity import IdentityScorer, near_pairs
from pose_pipeline.algorithms.accuracy.keypoints import EYES_OF_68_POINTS, ellipse_error, inter_ocular_error
from pose_pipeline.algorithms.accuracy.pairs import Pairs, take
from pose_pipeline.algorithms.body.ellipses import ELLIPSE, ellipses_of
from pose_pipeline.core.arrays import Floats
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, Column, Columns, Table
from pose_pipeline.tables.evaluation.comparison import INPUTS, Comparison, Window, columns_of, compare, settings_read

TABLE = Table(
    "pose_matches",
    "A row per labelled pose, and one per pose of a labelled frame that detects no label.",
    (
        FRAME,
        Column("instance", "SMALLINT", "The label, as in `labels`; NULL for a false detection."),
        Column("track", "VARCHAR", "The pose, as in `poses`; NULL for a label that was missed."),
        Column("score", "FLOAT", "The pose's mean confidence, with 0 for a missing keypoint."),
        Column("inter_ocular_error", "FLOAT", "For a detected face: mean distance over that between the eyes."),
        Column("ellipse_error", "FLOAT", "For a detected ellipse: root mean square error in `ellipse_spreads`."),
        Column("followed", "BOOLEAN", "Whether some track is on the label. NULL if labels have no identities."),
        Column("switched", "BOOLEAN", "Whether that track is not the one that was last on this subject."),
        Column("identified", "BOOLEAN", "Whether the subject's own track, over the whole clip, is on the label."),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    if (both := compare(work)) is None:
        return
    scorer = IdentityScorer(_near(window)[0] for window in both.windows()) if both.has_identities else None
    for window in both.windows():
        truth, predicted, partner = window.truth, window.predicted, window.detected_by
        yield _or_null(
            frame=truth.frame,
            instance=window.instance,
            track=window.tracks(partner),
            score=take(predicted.score, partner),
            **_shape_errors(both, take(predicted.points, partner), truth.points),
            **(_identities(scorer, window) if scorer else {}),
        )
        false = np.setdiff1d(np.arange(len(predicted)), partner)
        yield _or_null(frame=predicted.frame[false], track=window.tracks(false), score=predicted.score[false])


def _or_null(**given: Any) -> Columns:
    return dict.fromkeys(TABLE.schema.names, [None] * len(given["frame"])) | given


def _shape_errors(both: Comparison, found: Floats, truth: Floats) -> dict[str, Floats]:
    settings, keypoints, errors = both.settings, both.keypoints, {}
    if settings.eyes or len(keypoints) == 68:
        eyes = [columns_of("eyes", eye, keypoints) for eye in settings.eyes or ()] or EYES_OF_68_POINTS
        errors["inter_ocular_error"] = inter_ocular_error(found, truth, eyes)
    if ends := ELLIPSE.keypoints[1:] if set(ELLIPSE.keypoints[1:]) <= set(keypoints) else settings.ellipse:
        ellipses = (ellipses_of(points[:, columns_of("ellipse", ends, keypoints)]) for points in (found, truth))
        errors["ellipse_error"] = ellipse_error(next(ellipses), next(ellipses), settings.ellipse_spreads)
    return errors


def _near(window: Window) -> tuple[Pairs, Floats]:
    return near_pairs(window.predicted, window.truth, window.settings.identity_px, window.settings.identity_overlap)


def _identities(scorer: IdentityScorer, window: Window) -> dict[str, Any]:
    scores = scorer.scores(*_near(window))
    return {"followed": scores.followed, "switched": scores.switched, "identified": scores.identified}


_SETTINGS = settings_read("identity_px", "identity_overlap", "eyes", "ellipse_spreads")
STAGE = Stage(TABLE, 1, compute, inputs=INPUTS, settings=_SETTINGS)
