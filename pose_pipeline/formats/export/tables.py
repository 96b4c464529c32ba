"""The plain CSV and DeepLabCut's CSV. Names that a spreadsheet would run as formulas get a leading apostrophe."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pose_pipeline.formats.export.clip import ORIGINS, SOFTWARE, ClipPoses
from pose_pipeline.formats.poses.deeplabcut_table import IMAGE_SIDES_MARK, header_levels
from pose_pipeline.formats.spreadsheet.cells import as_text


def write_plain_csv(path: Path, clip: ClipPoses) -> None:
    """A row for each point that is not missing."""
    tracks, keypoints, origins = (
        pa.array(map(as_text, names), pa.string()) for names in (clip.track_names, clip.skeleton.keypoints, ORIGINS)
    )
    header = ["frame", "time_s", "track", "keypoint", "x", "y", "confidence", "origin"]
    sides = ["image"] if clip.skeleton.sides == "image" else []
    with path.open("wb") as file:
        _write_header(file, [header + ["sides"] * len(sides)])
        for window in clip.windows():
            pose, keypoint = point = np.nonzero(window.origin >= 0)
            frame = window.frame[pose]
            names = tracks.take(window.track[pose]), keypoints.take(keypoint)
            values = *window.points[point].T, window.confidence[point], origins.take(window.origin[point])
            stated = (pa.repeat(side, len(pose)) for side in sides)
            _write_columns(file, [frame, clip.time_s[frame].round(6), *names, *values, *stated])


def write_deeplabcut_csv(path: Path, clip: ClipPoses) -> None:
    """A row for each frame, with empty cells for missing points. One track gets the single-animal layout."""
    individuals = clip.track_names if len(clip.track_names) > 1 else ()
    scorer = SOFTWARE + IMAGE_SIDES_MARK * (clip.skeleton.sides == "image")
    levels = header_levels(scorer, individuals, clip.skeleton.keypoints)
    with path.open("wb") as file:
        _write_header(file, zip(levels, *product(*levels.values()), strict=True))
        for window in clip.windows():
            values = window.dense(len(individuals) or 1)
            _write_columns(file, [np.array(window.frames), *values.reshape(len(values), -1).T])


def _write_header(file: BinaryIO, rows: Iterable[Sequence[str]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    file.write(text.getvalue().encode())


def _write_columns(file: BinaryIO, columns: Sequence[np.ndarray | pa.Array]) -> None:
    """Arrow writes a float32 with the fewest digits that give it back exactly, and NaN as an empty cell."""
    arrays = [column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True) for column in columns]
    table = pa.table(arrays, [str(index) for index in range(len(arrays))])
    arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=False))
