"""Mice tracked in 3-D at 20 frames/s (Kwon et al. 2024), seen from above, with head and tail flipped for a while."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks
from testbed.cleaning.faults import faulty_clip
from testbed.cleaning.measures import faults_undone, percent
from testbed.paths import DATA

KEYPOINTS = ("nose", "neck", "anus", "chest", "rfoot", "lfoot", "rhand", "lhand", "tip")
FLIP = (("nose", "anus"), ("neck", "chest"), ("lhand", "rfoot"), ("rhand", "lfoot"))
"""A detector that takes the mouse to face the other way trades these."""
VIEWS = ((KEYPOINTS, 25), (KEYPOINTS[:4], 10), (KEYPOINTS[:8], 40))
"""The recordings take turns through these keypoints and pixels a unit. Without the tail's tip, a flip is less plain."""
FRAME_COUNT = 1500
LENGTHS = ((200, 60, 40, 20, 10, 5, 3, 2, 1), (120, 90, 70, 30, 15, 8, 4, 2, 1), (300, 25, 12, 6, 3, 1))


@cache
def clips() -> list[Clip]:
    made = []
    for seed, file in enumerate(sorted((DATA / "behaviour" / "mouse-3d").glob("*.pose3d.csv.gz"))):
        keypoints, scale = VIEWS[seed % len(VIEWS)]
        table = np.loadtxt(file, delimiter=",", skiprows=1, max_rows=FRAME_COUNT)[:, 1:]
        points = (table.reshape(FRAME_COUNT, -1, 3)[:, : len(keypoints), :2] + 12) * scale
        flip = [pair for pair in FLIP if pair[0] in keypoints]
        name, lengths = file.name.split(".")[0], LENGTHS[(seed + seed // len(VIEWS)) % len(LENGTHS)]
        made.append(faulty_clip(name, points, keypoints, 20, [flip], lengths, seed, fitting=seed < len(VIEWS)))
    return made


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    undone, flips = faults_undone(clips, results)
    return {"flips": flips, "undone %": percent(undone, flips)}


SETS = [DataSet("mouse-3d", clips, figures)]
