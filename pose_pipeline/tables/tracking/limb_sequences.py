"""Where each limb is: limb mixing among each track's candidates."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pose_pipeline.algorithms.clip.tracks import Rows
from pose_pipeline.core.candidates import Source
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, TRACK, Column, Columns, Table, named
from pose_pipeline.tables.ingest.detections import SOURCES
from pose_pipeline.tables.keypoint_rows import KeypointRows, StoredPoses
from pose_pipeline.tables.tracking.inputs import INPUT_TABLES, chosen, inputs_of, options_of

TABLE = Table(
    "limb_sequences",
    "A row per chosen limb. The skeleton's root is a limb from itself to itself.",
    (
        FRAME,
        TRACK,
        Column("parent", "VARCHAR", "The keypoint nearer the root."),
        Column("child", "VARCHAR", "The keypoint that this limb decides."),
        Column("parent_x", "FLOAT", "Where the source candidate has the parent, in pixels."),
        Column("parent_y", "FLOAT", "Likewise."),
        Column("child_x", "FLOAT", "Where it has the child."),
        Column("child_y", "FLOAT", "Likewise."),
        Column(
            "source", "VARCHAR", "`detector`, `extra_peak`, `previous_frame`, `next_frame`, `mirrored`, `centroid`."
        ),
        Column("source_frame", "INTEGER", "With `candidate`, the pose in `detections` that it is or was made from."),
        Column("candidate", "SMALLINT", "NULL for the track's centroid."),
        Column("cost", "FLOAT", "What it adds to the cost of its sequence, with the step to the next frame."),
        Column("detected_x", "FLOAT", "The mean of this frame's detections that agree with the child; it is smoothed."),
        Column("detected_y", "FLOAT", "Likewise."),
        Column("confidence", "FLOAT", "The highest confidence among those detections."),
        Column("swapped", "BOOLEAN", "Whether they were detected as the mirror keypoint."),
        Column("pinned", "BOOLEAN", "Whether a person placed the child."),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    """Facts: those of `trajectories`."""
    from pose_pipeline.algorithms.clip.scales import Scales
    from pose_pipeline.algorithms.limb_mixing import choose_limbs

    stored = work.open("trajectories")
    inputs = inputs_of(work, stored.facts["cuts"])
    keypoints, parents = inputs.skeleton.keypoints, np.array(inputs.skeleton.parents)
    work.facts.update(stored.facts)

    def centroids(start: int, stop: int) -> Rows:
        rows = StoredPoses(stored, start, stop, keypoints, ["x", "y", "confidence"])
        return Rows(rows.frame, rows.track, rows.points(), rows.spread("confidence", np.float32(0)))

    for limbs in choose_limbs(inputs, centroids, Scales(**stored.facts["scales"]), options_of(work.clip)):
        cells = KeypointRows(limbs)
        columns = cells.columns(keypoints, stored.facts["track_names"])
        source, candidate, parent = cells.of(limbs.source), cells.of(limbs.candidate), parents[cells.keypoint]
        yield columns | {
            "parent": named(np.where(parent < 0, cells.keypoint, parent), keypoints),
            "child": columns["keypoint"],
            "parent_x": cells.of(limbs.starts[..., 0]),
            "parent_y": cells.of(limbs.starts[..., 1]),
            "child_x": columns["x"],
            "child_y": columns["y"],
            "source": named(source, SOURCES),
            "source_frame": columns["frame"] - (source == Source.PREVIOUS_FRAME) + (source == Source.NEXT_FRAME),
            "candidate": pa.array(candidate, mask=candidate < 0),
            "cost": cells.of(limbs.cost),
            "detected_x": cells.of(limbs.detected[..., 0]),
            "detected_y": cells.of(limbs.detected[..., 1]),
            "confidence": np.where(columns["confidence"] > 0, columns["confidence"], np.nan),
            "swapped": cells.of(limbs.swapped),
            "pinned": cells.of(limbs.pinned),
        }
        work.progress("limb_sequences", int(limbs.frame.max(initial=0)), len(inputs.time_s))


STAGE = Stage(
    TABLE,
    3,
    compute,
    inputs=(*INPUT_TABLES, "trajectories"),
    settings=lambda clip: (
        chosen(clip, "limbs", "limb_scale_px", "mixing", "max_gap_s") | {"arena": clip.settings.arena}
    ),
)
