"""The skeleton that each clip was tracked with."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import KEYPOINT, Column, Columns, Table, named

TABLE = Table(
    "skeletons",
    "A row per keypoint of the clip's skeleton.",
    (
        KEYPOINT,
        Column("position", "SMALLINT", "Its place in the model's or file's own order, from 0."),
        Column("parent", "VARCHAR", "The keypoint it hangs from; NULL for the root."),
        Column("mirror", "VARCHAR", "Its partner on the other side, if it has one."),
        Column("sides", "VARCHAR", "Whose left and right the names mean: the `subject`'s or the `image`'s."),
        Column("object", "VARCHAR", "The track that it is on, if that is no animal but, say, a ball.", is_added=True),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    """Facts: the `centre` of `detections`, if it has one."""
    facts = work.open("detections").facts
    if "centre" in facts:
        work.facts["centre"] = facts["centre"]
    skeleton = Skeleton.from_json(facts["skeleton"])
    position = np.arange(len(skeleton))
    yield {
        "keypoint": list(skeleton.keypoints),
        "position": position,
        "parent": named(np.array(skeleton.parents), skeleton.keypoints),
        "mirror": named(np.where(skeleton.mirrored == position, -1, skeleton.mirrored), skeleton.keypoints),
        "sides": [skeleton.sides] * len(skeleton),
        "object": [facts.get("objects", {}).get(name) for name in skeleton.keypoints],
    }


STAGE = Stage(TABLE, 2, compute, inputs=("detections",))
