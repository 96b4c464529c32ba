"""The final poses: repaired, smoothed along the flow, and with short gaps filled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pose_pipeline.algorithms.clip.tracks import Detected, Origin, Poses
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import FRAME, KEYPOINT, TIME, TRACK, Column, Columns, Table, X, Y, named
from pose_pipeline.tables.keypoint_rows import KeypointRows, StoredPoses
from pose_pipeline.tables.tracking.inputs import INPUT_TABLES, chosen, inputs_of, options_of

TABLE = Table(
    "poses",
    "A row per final keypoint.",
    (
        FRAME,
        TIME,
        TRACK,
        KEYPOINT,
        X,
        Y,
        Column(
            "confidence", "FLOAT", "The detector's, from 0 to 1; for a point it did not give, half its neighbours'."
        ),
        Column(
            "origin", "VARCHAR", "`detected`; `repaired` if it was moved by more than jitter; `filled` if it had none."
        ),
    ),
    unlisted=(Column("doubt", "FLOAT", "The chance that the point is grossly wrong, for `doubtful_moments`."),),
)
ORIGINS = [origin.name.lower() for origin in Origin]


def compute(work: Work) -> Iterator[Columns]:
    """Facts: those of `trajectories`."""
    from pose_pipeline.algorithms.clip.scales import Scales
    from pose_pipeline.algorithms.smoothing import final_poses

    stored = work.open("limb_sequences")
    inputs = inputs_of(work, stored.facts["cuts"])
    work.facts.update(stored.facts)
    detected = partial(_detected, stored, inputs.skeleton.keypoints)
    for poses in final_poses(inputs, detected, Scales(**stored.facts["scales"]), options_of(work.clip)):
        if inputs.image_size and work.clip.settings.detector.from_pixels:
            poses = _without_guesses_outside(poses, inputs.image_size)
        cells = KeypointRows(poses)
        yield cells.columns(inputs.skeleton.keypoints, stored.facts["track_names"]) | {
            "time_s": inputs.time_s[cells.of(poses.frame)],
            "origin": named(cells.of(poses.origin), ORIGINS),
            "doubt": cells.of(poses.doubt),
        }
        work.progress("poses", int(poses.frame.max(initial=0)), len(inputs.time_s))


def _without_guesses_outside(poses: Poses, size: tuple[int, int]) -> Poses:
    """A point that was carried on out of the picture, as someone left it, has nothing to support it."""
    is_outside = ((poses.points < -0.5) | (poses.points > np.array(size) - 0.5)).any(axis=2)
    is_guess = is_outside & (poses.origin != Origin.DETECTED)
    return replace(poses, points=np.where(is_guess[..., None], np.float32(np.nan), poses.points))


def _detected(stored: StoredTable, keypoints: Sequence[str], start: int, stop: int) -> Detected:
    """The detections that the limbs of frames `start` up to `stop` settled on."""
    columns = ["detected_x", "detected_y", "confidence", "swapped", "pinned"]
    rows = StoredPoses(stored, start, stop, keypoints, columns, keypoint_column="child")
    points, confidence = (
        rows.points("detected_x", "detected_y"),
        np.nan_to_num(rows.spread("confidence", np.float32(0))),
    )
    return Detected(
        rows.frame, rows.track, points, confidence, rows.spread("swapped", False), rows.spread("pinned", False)
    )


STAGE = Stage(
    TABLE,
    4,
    compute,
    inputs=(*INPUT_TABLES, "limb_sequences"),
    settings=lambda clip: chosen(clip, "smoothing", "repair", "max_gap_s"),
)
