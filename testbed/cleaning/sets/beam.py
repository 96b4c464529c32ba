"""DeepLabCut's tracks of mice on a beam, against 14 steps that people timed (Hosseini et al., AutoGaitA).

There are no true points. In a timed stance the hind paw should stand still, and its swing should end on time.
"""

import csv
from collections.abc import Sequence
from functools import cache

import numpy as np

from pose_pipeline.formats.poses import read_poses
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, single_subject
from testbed.cleaning.matching import longest_track
from testbed.cleaning.measures import mean_of
from testbed.paths import DATA

SOURCE = DATA / "behaviour" / "gait" / "mouse-beam"
FPS = 100
PAW = "Hind paw tao"
LANDED = 0.95
"""The swing ends when the paw has covered this share of the step's length."""


@cache
def steps() -> dict[str, list[list[int]]]:
    """Return for each file the frames at which a swing starts, the swing ends and the stance ends."""
    timed: dict[str, list[list[int]]] = {}
    for file, *times in list(csv.reader((SOURCE / "steps.csv").read_text().splitlines()))[1:]:
        timed.setdefault(file, []).append([round(FPS * float(time)) for time in times])
    return timed


@cache
def clips() -> list[Clip]:
    files = {name: read_poses(SOURCE / name) for name in steps()}
    return [
        Clip(name, file.candidates, file.skeleton, FPS, single_subject(file.candidates, file.frame_count or 0))
        for name, file in files.items()
    ]


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    timing, slip, lost = [], [], 0
    for clip, result in zip(clips, results, strict=True):
        paw = longest_track(result.points)[:, clip.skeleton.keypoints.index(PAW)]
        for start, landing, end in steps()[clip.name]:
            if np.isnan(paw[start : end + 1]).any():
                lost += 1
                continue
            covered = (paw[start : end + 1, 0] - paw[start, 0]) / (np.median(paw[landing:end, 0]) - paw[start, 0])
            timing.append(abs(start + int(np.argmax(covered >= LANDED)) - landing) * 1000 / FPS)
            slip.append(np.linalg.norm(np.diff(paw[landing:end], axis=0), axis=1).mean())
    return {"steps lost": lost, "timing ms": mean_of([np.array(timing)]), "stance px/frame": mean_of([np.array(slip)])}


SETS = [DataSet("mouse-beam", clips, figures)]
