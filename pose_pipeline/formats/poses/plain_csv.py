"""The plain CSV: `frame,keypoint,x,y`, with an optional `confidence`, and `track` or `instance`.

Its rows may be in any order, so they are spooled by frame before they are gathered into poses.
"""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses.columns import LONG_SYNONYMS
from pose_pipeline.formats.poses.human_skeletons import numbered_landmarks
from pose_pipeline.formats.poses.pose_file import PoseFile, check_counts, check_one_video, checked_candidates
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.spool import Columns, Spool
from pose_pipeline.formats.spreadsheet.header import read_header
from pose_pipeline.formats.spreadsheet.sheet import Sheet, row_at

COLUMNS = ("frame", "keypoint", "x", "y")
_MEASURED = ("x", "y", "confidence")


def is_plain_csv(sample: Sample) -> bool:
    """A header that lacks one of `frame`, `x` and `y` counts too, so that reading it names the missing column."""
    return bool(sample.header(lambda names: "keypoint" in names and len(set(COLUMNS) & set(names)) >= 3, LONG_SYNONYMS))


def read_plain_csv(path: Path) -> PoseFile:
    from pose_pipeline.formats.spreadsheet.blocks import read_blocks

    header, spool = read_header(path, COLUMNS, LONG_SYNONYMS), Spool()
    names: dict[str, dict[str, int]] = defaultdict(dict)
    for sheet in read_blocks(header, header.index_of["frame"], _MEASURED):
        spool.add(_checked_rows(sheet, spool.row_count, names))
        check_counts(path, 0, len(names["keypoint"]))
    check_one_video(path, len(names["video_path"]))
    keypoints = tuple(names["keypoint"])
    series, misspelt = PoseSeries(path, len(keypoints)), _alike_but_for_case(keypoints)
    first_rows = np.full(len(keypoints), spool.row_count)
    for start, stop in pairwise(spool.window_bounds()):
        rows = spool.joined(start, stop)
        if not rows:
            continue
        if "node" in map(str.lower, header.rows[-1]):  # sleap-io writes untracked poses one after another.
            rows = {**rows, "instance": _repeats(rows)}
        pose, first = _group(rows["frame"], rows["track"], rows["instance"])
        check_counts(path, len(first), len(keypoints))
        shape, slot = (len(first), len(keypoints)), pose * len(keypoints) + rows["keypoint"]
        given = np.bincount(slot, minlength=len(first) * len(keypoints)).reshape(shape)
        if given.max() > 1:
            repeat = _first_repeat(slot, rows["row"])
            (line, _), name = row_at(header, rows["row"][repeat]), keypoints[rows["keypoint"][repeat]]
            raise header.error(line, f"a second {name} in one pose; tell a frame's poses apart by track or instance")
        # Names that differ only in case are a typing mistake, unless some pose has both.
        if misspelt := [pair for pair in misspelt if not given[:, pair].all(axis=1).any()]:
            np.minimum.at(first_rows, rows["keypoint"], rows["row"])
        x, y, confidence = (_spread(rows[column], slot, shape) for column in _MEASURED)
        points = np.stack([x, y], axis=-1)
        series.add(checked_candidates(path, points, rows["frame"][first], confidence, identity=rows["track"][first]))
    for later, earlier in misspelt:
        line, _ = row_at(header, first_rows[later])
        raise header.error(line, f"{keypoints[later]!r} is spelled {keypoints[earlier]!r} above")
    skeleton = Skeleton(keypoints, sides="image" if list(names["sides"]) == ["image"] else "subject")
    return PoseFile(
        numbered_landmarks(keypoints, "z" in header.names) or skeleton,
        series,
        tuple(names["track"]),
        last_row=spool.last_frame,
    )


def _checked_rows(sheet: Sheet, rows_above: int, names: dict[str, dict[str, int]]) -> Columns:
    """A block's rows as numbers. Text becomes an index into `names[column]`, which gains any new value."""

    def optional_codes(column: str) -> Ints:
        return sheet.codes(column, names[column]) if column in sheet else np.full(len(sheet), -1, np.int32)

    frame, keypoint = sheet.integers("frame"), sheet.codes("keypoint", names["keypoint"], required=True)
    x, y = sheet.numbers("x"), sheet.numbers("y")
    confidence = sheet.numbers("confidence") if "confidence" in sheet else np.ones(len(sheet))
    for wrong, complaint in (
        (frame < 0, "the frame is negative; frames count from 0"),
        (np.isnan(x) != np.isnan(y), "only one of x and y is given"),
    ):
        if wrong.any():
            raise sheet.error(wrong.argmax(), complaint)
    for column in ("sides", "video_path"):
        optional_codes(column)  # This only collects its values in `names`.
    return {
        "frame": frame,
        "row": np.arange(rows_above, rows_above + len(sheet), dtype=np.int32),
        "track": optional_codes("track"),
        "instance": optional_codes("instance"),
        "keypoint": keypoint.astype(np.int16),
        "x": x.astype(np.float32),
        "y": y.astype(np.float32),
        "confidence": confidence.astype(np.float32),
    }


def _repeats(rows: Columns) -> Ints:
    """How many earlier rows give the same keypoint in the same frame, among those without a track."""
    group, _ = _group(rows["frame"], rows["track"], rows["keypoint"])
    order, repeats = np.lexsort((rows["row"], group)), np.zeros(len(group), np.int32)
    repeats[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return repeats * (rows["track"] < 0)


def _group(*keys: Ints) -> tuple[Ints, Ints]:
    """Each row's group among the rows with equal `keys`, and each group's first row. Groups are in order of keys."""
    order = np.lexsort(keys[::-1])
    starts = np.ones(len(order), bool)
    starts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(starts) - 1
    return group, order[starts]


def _spread(values: Floats, slot: Ints, shape: tuple[int, int]) -> Floats:
    """An array with each of `values` at its flat `slot`, and NaN elsewhere."""
    spread = np.full(shape, np.nan, np.float32)
    spread.ravel()[slot] = values
    return spread


def _first_repeat(slot: Ints, row: Ints) -> int:
    """The index of the lowest `row` whose `slot` a lower row has too."""
    order = np.lexsort((row, slot))
    repeats = order[1:][np.diff(slot[order]) == 0]
    return int(repeats[row[repeats].argmin()])


def _alike_but_for_case(keypoints: tuple[str, ...]) -> list[tuple[int, int]]:
    """The (later, earlier) indices of keypoints whose names differ only in case."""
    first: dict[str, int] = {}
    pairs = [(index, first.setdefault(name.casefold(), index)) for index, name in enumerate(keypoints)]
    return [(later, earlier) for later, earlier in pairs if later != earlier]
