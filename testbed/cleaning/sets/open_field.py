"""Four DeepLabCut networks on one mouse from above, each cleaned alone (Mathis et al. 2018).

The mouse's silhouette says which way it faces and how long it is. A point's truth is the mean of the other networks
that face the right way, where at least two of them do and they agree.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.formats.poses import read_poses
from testbed.cleaning import silhouette
from testbed.cleaning.cache import stored
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, Truth, single_subject
from testbed.cleaning.matching import errors_px, longest_track
from testbed.cleaning.measures import tolerance_of
from testbed.paths import DATA

SOURCE = DATA / "animals" / "mouse-openfield"
VIDEO = SOURCE / "videos" / "m3v1mp4.mp4"
NETWORKS = ("shuffle1", "shuffle2", "shuffle3", "example")
FITTING = ("shuffle2", "example")
SNOUT, TAIL_BASE = 0, 3
COLLAPSED = 0.4
"""A body is collapsed if its snout and tail base are closer than this share of the silhouette's length."""


@cache
def body_axes() -> Floats:
    return stored("open-field-axes", Path(silhouette.__file__).read_text(), lambda: silhouette.body_axes(VIDEO))


def _spans(points: Floats) -> tuple[Floats, Floats]:
    """Return the vector from tail base to snout as its part along the true axis and its length, in body lengths."""
    span, axes = points[..., SNOUT, :] - points[..., TAIL_BASE, :], body_axes()
    length = np.linalg.norm(axes, axis=-1)
    return (span * axes).sum(axis=-1) / length**2, np.linalg.norm(span, axis=-1) / length


@cache
def clips() -> list[Clip]:
    files = [read_poses(next((SOURCE / "predictions").glob(f"*{name}*"))) for name in NETWORKS]
    given = [single_subject(file.candidates, len(body_axes())) for file in files]
    points = np.array([each.points[:, 0] for each in given])
    tolerance = tolerance_of(points)
    points[_spans(points)[0] < COLLAPSED] = np.nan
    made = []
    for index, (name, file) in enumerate(zip(NETWORKS, files, strict=True)):
        truth = Truth(_agreed(np.delete(points, index, axis=0), tolerance)[:, None], tolerance)
        found = file.candidates, file.skeleton
        made.append(Clip(name, *found, 30, given[index], truth, VIDEO, (640, 480), fitting=name in FITTING))
    return made


def _agreed(points: Floats, tolerance: float) -> Floats:
    """Average those of (networks, frames, K, 2) points that have another network's within the tolerance."""
    backed = ((errors_px(points[:, None], points[None]) <= tolerance).sum(axis=1) >= 2)[..., None]
    with np.errstate(invalid="ignore"):
        return np.where(backed, points, 0).sum(axis=0) / backed.sum(axis=0)


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    backwards, collapsed, missing = {}, 0, 0
    for clip, result in zip(clips, results, strict=True):
        along, length = _spans(longest_track(result.points))
        backwards[f"backwards: {clip.name}"] = int(((along < 0) & (length >= COLLAPSED)).sum())
        collapsed, missing = collapsed + int((length < COLLAPSED).sum()), missing + int(np.isnan(length).sum())
    return backwards | {"collapsed": collapsed, "without an end": missing}


SETS = [DataSet("open-field", clips, figures)]
