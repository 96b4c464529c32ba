"""Five hours of a poor network's tracks of pairs of rats. All that is known is that each recording has two."""

import gzip
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pose_pipeline.formats.poses import read_poses
from testbed.cleaning.cache import FOLDER
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks
from testbed.paths import DATA

FITTING_EVERY = 13


@cache
def clips() -> list[Clip]:
    files = sorted((DATA / "behaviour" / "rats-social").glob("*.csv.gz"))
    return [_clip(file, fitting=index % FITTING_EVERY == 0) for index, file in enumerate(files)]


def _clip(packed: Path, fitting: bool) -> Clip:
    file = FOLDER / "rats" / packed.stem
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(gzip.decompress(packed.read_bytes()))
    poses = read_poses(file)
    given = Tracks.of(poses.candidates, poses.frame_count or 0)
    return Clip(file.name.split("DLC")[0], poses.candidates, poses.skeleton, 30, given, fitting=fitting)


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    tracks = [int(np.isfinite(result.points).any(axis=(0, 2, 3)).sum()) for result in results]
    found: Figures = {"with two tracks": tracks.count(2), "most tracks": max(tracks)}
    found["points"] = sum(int(np.isfinite(result.points[..., 0]).sum()) for result in results)
    if results[0].moments is not None:
        found["doubtful moments"] = sum(len(result.moments or ()) for result in results)
    return found


SETS = [DataSet("rats-social", clips, figures, filters=False, quick=False)]
