"""Who is there: Pose-NMS's centroids, linked into named tracks."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.formats.spool import Spool
from pose_pipeline.lake.table import FRAME, KEYPOINT, TRACK, Column, Columns, Table, X, Y, named
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.keypoint_rows import KeypointRows
from pose_pipeline.tables.tracking.inputs import INPUT_TABLES, chosen, inputs_of, options_of

if TYPE_CHECKING:
    from pose_pipeline.algorithms.clip.inputs import ClipInputs
    from pose_pipeline.algorithms.clip.scales import Scales

TABLE = Table(
    "trajectories",
    "A row per keypoint of each track's Pose-NMS centroid, in the frames where candidates support it.",
    (
        FRAME,
        TRACK,
        KEYPOINT,
        X,
        Y,
        Column("support", "FLOAT", "The summed score of the candidates that the pose stands for."),
        Column("confidence", "FLOAT", "Their highest confidence in this keypoint."),
        Column("imported_track", "VARCHAR", "What the pose file called the best of them."),
        Column("rival", "VARCHAR", "Another track that the pose could well have continued, if any."),
    ),
)


def compute(work: Work) -> Iterator[Columns]:
    """Facts: the `track_names`, the frames where corrections are `cuts` in them, and the clip's `scales`."""
    from pose_pipeline.algorithms.clip.scales import measure_scales
    from pose_pipeline.algorithms.identity.followed import followed_subjects
    from pose_pipeline.algorithms.identity.naming import name_subjects
    from pose_pipeline.algorithms.identity.subjects import find_subjects
    from pose_pipeline.formats.corrections import read_corrections

    inputs, options = inputs_of(work), options_of(work.clip)
    files = work.clip.companions.corrections
    corrections = [each for file in files for each in read_corrections(file, inputs.image_size)]
    file_names, apart = (work.open("detections").facts.get(name, []) for name in ("track_names", "apart"))
    alone = [file_names.index(name) for name in apart]
    alike = replace(inputs, candidates=partial(_without, inputs, alone)) if alone else inputs
    scales = measure_scales(alike, options.min_confidence)
    if not work.clip.settings.detector.from_pixels:  # A pose file's landmarks are out already, or were kept on purpose.
        scales = replace(scales, fixed=())
    shelf = _FileShelf()
    if work.open("detections").facts.get("followed"):
        scales = replace(scales, centroid=inputs.skeleton.keypoints.index(*work.open("detections").facts["centre"]))
        for rows in followed_subjects(inputs, scales, options):
            shelf.append(rows)
        windows, file_names = shelf.__iter__, []
    else:
        windows = find_subjects(alike, scales, options, shelf).trajectories
    reach = inputs.frames_in(options.max_gap_s)
    naming = name_subjects(windows(), file_names, corrections, options.count, reach)
    if scales.faint_subject and not naming.names:
        raise UserError(
            f"nothing is tracked, because the points' confidence is below {scales.least_confidence:.2g}, although they "
            "stay together like a subject's. Set tracking.min_confidence in pose.yaml: lower to track them, or to "
            f"{scales.least_confidence:.2g} if nobody is there"
        )
    names = (*naming.names, *apart)
    work.facts.update(track_names=names, cuts=naming.since.tolist(), scales=asdict(scales))
    tracks = (
        replace(rows, track=naming.of(rows.track, rows.frame), rival=naming.of(rows.rival, rows.frame))
        for rows in windows()
    )
    for rows in _with_lone_tracks(tracks, inputs, scales, alone, len(naming.names)) if alone else tracks:
        cells = KeypointRows(rows := rows.sorted())
        yield cells.columns(inputs.skeleton.keypoints, names) | {
            "support": cells.of(rows.support),
            "imported_track": named(cells.of(rows.identity), file_names),
            "rival": named(cells.of(rows.rival), naming.names),
        }


def _without(inputs: "ClipInputs", identities: list[int], start: int, stop: int) -> tuple[Candidates, Ints]:
    candidates, number = inputs.candidates(start, stop)
    return candidates[kept := ~np.isin(candidates.identity, identities)], number[kept]


def _with_lone_tracks(
    tracks: Iterable[Trajectories], inputs: "ClipInputs", scales: "Scales", identities: list[int], first_track: int
) -> Iterator[Trajectories]:
    """Add a track for each of the `identities`. Each is the only one of its kind, so there is nothing to decide."""

    def lone(start: int, stop: int) -> Trajectories:
        found = scales.believed(inputs.candidates(start, stop)[0])
        found = found[np.isin(found.identity, identities) & np.isfinite(found.points[..., 0]).any(axis=1)]
        rows = replace(Trajectories.of(found), track=first_track + np.searchsorted(identities, found.identity))
        return rows[np.unique(rows.frame * len(identities) + rows.track, return_index=True)[1]]

    done = inputs.start
    for rows in filter(len, tracks):
        yield Trajectories.concatenate([rows, lone(done, done := int(rows.frame[-1]) + 1)])
    yield lone(done, inputs.stop)


class _FileShelf:
    def __init__(self) -> None:
        self._spool = Spool()

    def append(self, sightings: Trajectories) -> None:
        self._spool.add(vars(sightings))

    def __iter__(self) -> Iterator[Trajectories]:
        return (Trajectories(**columns) for columns in self._spool.between(0, self._spool.last_frame + 1))


def _settings(clip: Clip) -> dict[str, Any]:
    names = ["count", "min_confidence", "appearance", "merging", "radius_px", "time_weight", "window", "restarts"]
    names += ["nms_overlap", "max_gap_s"] if clip.companions.corrections else ["nms_overlap"]
    return chosen(clip, *names) | {"arena": clip.settings.arena}


STAGE = Stage(
    TABLE,
    5,
    compute,
    inputs=INPUT_TABLES,
    settings=_settings,
    files=lambda clip: {"corrections": clip.companions.corrections},
)
