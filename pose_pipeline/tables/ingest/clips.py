"""What each recording is."""

from collections.abc import Iterator

from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import Column, Columns, Table

TABLE = Table(
    "clips",
    "A row per recording.",
    (
        Column("path", "VARCHAR", "The recording's path from `recordings/`."),
        Column("width", "INTEGER", "Pixels across the upright image; NULL where there is no video to say."),
        Column("height", "INTEGER", "Pixels down the upright image."),
        Column("frame_count", "INTEGER", "How many frames decode."),
        Column("fps", "DOUBLE", "The mean frame rate, without pauses."),
        Column("duration_s", "DOUBLE", "From the start of the first frame to the end of the last, without pauses."),
        Column("pixel_aspect", "DOUBLE", "A pixel's width over its height. Lengths multiply x by it.", is_added=True),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    facts = work.open("frames").facts
    row = {"pixel_aspect": 1.0} | facts | {"path": work.clip.path, "duration_s": facts["frame_count"] / facts["fps"]}
    yield {column.name: [row[column.name]] for column in TABLE.columns}


STAGE = Stage(TABLE, 2, compute, inputs=("frames",), settings=lambda clip: {"path": clip.path}, needs_recording=False)
