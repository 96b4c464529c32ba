"""Contact sheets of a set's worst moments: the truth in green, the input in red and the result in blue."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.formats.video import read_frames
from testbed.cleaning.cache import FOLDER
from testbed.cleaning.clip import Clip, Tracks
from testbed.cleaning.measures import GROSS, Comparison

ORDERS = ("worst", "harmed", "typical")
TILE_PX, COLUMNS, ROWS = 400, 4, 3
GREEN, RED, BLUE, YELLOW = (0, 220, 0), (0, 0, 255), (255, 160, 0), (0, 230, 255)


def draw_worst(name: str, clips: Sequence[Clip], results: Sequence[Tracks], order: str) -> Path:
    """Write the sheet, and return its path. `typical` draws frames at random, to check that the truth lines up."""
    compared = [Comparison.of(*pair) for pair in zip(clips, results, strict=True)]
    badness = [_badness(each, order) for each in compared]
    left = [each.sum(axis=2) for each in badness]
    tiles = []
    while len(tiles) < COLUMNS * ROWS and max(each.max() for each in left) > 0:
        index = int(np.argmax([each.max() for each in left]))
        frame, subject = map(int, np.unravel_index(left[index].argmax(), left[index].shape))
        keypoint = int(badness[index][frame, subject].argmax())
        tiles.append(_tile(clips[index], compared[index], frame, subject, keypoint))
        # Neighbouring frames show the same fault, and other clips should get their turn.
        reach = max(clips[index].frame_count // 25, 20)
        left[index][max(frame - reach, 0) : frame + reach] = 0
        left[index] *= 0.7
    tiles += [np.zeros((TILE_PX, TILE_PX, 3), np.uint8)] * (COLUMNS * ROWS - len(tiles))
    path = FOLDER / "sheets" / f"{name}.{order}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.vstack([np.hstack(row) for row in np.split(np.array(tiles), ROWS)]))
    return path


def _badness(compared: Comparison, order: str) -> Floats:
    """Return a (frames, subjects, K) weight. A dropped point counts as a gross error."""
    if order == "typical":
        return compared.judged * np.random.default_rng(0).random((*compared.judged.shape[:2], 1))
    error = np.nan_to_num(compared.error_after / compared.tolerance, nan=GROSS)
    counted = compared.right_before if order == "harmed" else compared.judged
    return np.where(counted & ~compared.right_after, error, 0)


def _tile(clip: Clip, compared: Comparison, frame: int, subject: int, keypoint: int) -> Image:
    assert clip.truth is not None
    truth, before, after = (each[frame, subject] for each in (clip.truth.points, compared.before, compared.after))
    everything = np.concatenate([truth, before, after])
    low, high = np.nanmin(everything, axis=0), np.nanmax(everything, axis=0)
    zoom = TILE_PX / (1.35 * max((high - low).max(), 10 * compared.tolerance[frame, subject, keypoint]))
    shift = TILE_PX / 2 - zoom * (low + high) / 2
    tile = np.full((TILE_PX, TILE_PX, 3), 50, np.uint8)
    if clip.video:
        image = cv2.cvtColor(next(islice(read_frames(clip.video), frame, None)).rgb(), cv2.COLOR_RGB2BGR)
        tile = cv2.warpAffine(image, np.column_stack([zoom * np.eye(2), shift]), (TILE_PX, TILE_PX))
    skeleton = complete_skeleton(clip.skeleton, clip.candidates.points)
    lefts = {left for left, _ in skeleton.mirror_pairs}
    for points, colour, radius in ((truth, GREEN, 7), (after, BLUE, 5), (before, RED, 2)):
        spots = {k: (zoom * xy + shift).round().astype(int).tolist() for k, xy in enumerate(points) if xy[0] == xy[0]}
        for parent, child in skeleton.edges:
            if parent in spots and child in spots:
                cv2.line(tile, spots[parent], spots[child], colour, 1, cv2.LINE_AA)
        for k, spot in spots.items():
            if k in lefts:  # A square marks the left side.
                cv2.drawMarker(tile, spot, colour, cv2.MARKER_SQUARE, 2 * radius, 1 + (radius < 7))
            else:
                cv2.circle(tile, spot, radius, colour, 1 + (radius < 7), cv2.LINE_AA)
        if keypoint in spots:
            cv2.circle(tile, spots[keypoint], radius + 8, colour, 2, cv2.LINE_AA)
    errors = (each[frame, subject, keypoint] for each in (compared.error_before, compared.error_after))
    change = " -> ".join("dropped" if np.isnan(error) else f"{error:.0f} px" for error in errors)
    tile[:38] //= 3
    for line, text in enumerate((f"{clip.name}, frame {frame}", f"{skeleton.keypoints[keypoint]}: {change}")):
        cv2.putText(tile, text, (4, 15 + 17 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.5, YELLOW, 1, cv2.LINE_AA)
    return tile
