"""A study's `poses` as files for other tools."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import replacing
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.export.clip import ORIGINS, ClipPoses, PoseWindow
from pose_pipeline.formats.suffixes import natural_order, numbered_images
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.pipeline.keypoint_rows import StoredPoses
from pose_pipeline.pipeline.study import Study

_POINTS_PER_WINDOW = 2**18


class Writer(NamedTuple):
    suffix: str
    module: str
    """In `formats.export`; it is imported when needed."""
    function: str
    file_per_track: bool = False


WRITERS = {
    "csv": Writer(".poses.csv", "tables", "write_plain_csv"),
    "deeplabcut": Writer("DLC_pose-pipeline.csv", "tables", "write_deeplabcut_csv"),
    "sleap": Writer(".poses.slp", "sleap", "write_slp"),
    "nwb": Writer(".nwb", "nwb", "write_nwb", file_per_track=True),
    "coco": Writer(".coco.json", "coco", "write_coco"),
}


@dataclass
class Export:
    """Writes into `folder`, in the layout of `recordings/`.

    It replaces only files that it wrote and that are unchanged since, unless told to `overwrite`: an exported project
    may hold hours of proofreading.
    """

    study: Study
    format: str
    folder: Path
    overwrite: bool = False

    def __post_init__(self) -> None:
        for own in ("recordings", "lake"):
            if self.folder.resolve().is_relative_to((self.study.folder / own).resolve()):
                raise UserError(f"{self.folder}: exports cannot go in {own}/, where they would be taken for input")

    def write_clip(self, key: str) -> list[Path]:
        """The files written for one clip."""
        writer = WRITERS[self.format]
        write = getattr(import_module(f"pose_pipeline.formats.export.{writer.module}"), writer.function)
        with self.study.lock(key):  # so that its tables are all of one run
            clip = _clip_poses(self.study, key)
            parts = _by_track(clip) if writer.file_per_track else {"": clip}
            files = {f"{self._stems[key]}{part}{writer.suffix}": poses for part, poses in parts.items()}
            record = self.folder / ".exported" / f"{key}.{self.format}.json"
            written = json.loads(record.read_bytes()) if record.is_file() else {}
            ours = {name for name, mark in written.items() if self._mark(name) == mark}
            for name in files.keys() - ours:
                if self._mark(name) and not self.overwrite:
                    raise UserError(f"{self.folder / name} was changed or put there by hand; move it, or --overwrite")
            try:
                for name, poses in files.items():
                    with replacing(self.folder / name) as path:
                        write(path, poses)
                    ours.add(name)
                for name in ours - files.keys():  # a track that is no more
                    (self.folder / name).unlink()
            finally:
                with replacing(record) as path:
                    path.write_text(json.dumps({name: mark for name in ours if (mark := self._mark(name))}))
        return [self.folder / name for name in files]

    def _mark(self, name: str) -> list[int] | None:
        file = self.folder / name
        return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None

    @cached_property
    def _stems(self) -> dict[str, str]:
        """Each clip's path without its suffix, with its key where that would not tell it from another."""
        paths = {key: PurePosixPath(path) for key, path in self.study.paths.items()}
        stems = {key: str(path.parent / path.stem) for key, path in paths.items()}
        uses = Counter(stem.casefold() for stem in stems.values())
        return {key: stem if uses[stem.casefold()] == 1 else f"{stem}.{key}" for key, stem in stems.items()}


def _clip_poses(study: Study, key: str) -> ClipPoses:
    stamp = study.stamps.of("poses", key)
    if stamp is None or stamp.fingerprint is None:
        raise UserError(f"{study.paths[key]} has no poses; `pose-pipeline status` says why")
    poses, frames = study.lake.open("poses", key), study.lake.open("frames", key)
    skeleton = Skeleton.from_json(study.lake.open("detections", key).facts["skeleton"])
    spans = _track_spans(poses)
    tracks = tuple(sorted(spans, key=lambda name: (natural_order(name), name)))
    video = study.clips[key].video if key in study.clips else None
    return ClipPoses(
        name=study.paths[key],
        video=list(map(str, numbered_images(video) or [video])) if video else [],
        size=(frames.facts["width"], frames.facts["height"]) if frames.facts["width"] else None,
        fps=frames.facts["fps"],
        time_s=np.asarray(frames.read(["time_s"])["time_s"]),
        skeleton=skeleton,
        track_names=tracks,
        read_tracks=partial(_windows, poses, frames.row_count, skeleton, spans),
    )


def _track_spans(poses: StoredTable) -> dict[str, range]:
    """For each track that has a pose, frames that include all of them."""
    spans: dict[str, range] = {}
    for batch in poses.batches(["frame", "track"]):
        frame = np.asarray(batch["frame"])
        here = range(frame.min(), frame.max() + 1)
        for name in batch["track"].unique().to_pylist():
            known = spans.get(name, here)
            spans[name] = range(min(known.start, here.start), max(known.stop, here.stop))
    return spans


def _windows(
    poses: StoredTable, frame_count: int, skeleton: Skeleton, spans: dict[str, range], tracks: tuple[str, ...]
) -> Iterator[PoseWindow]:
    """The poses of these `tracks`. Frames outside their `spans` are not read."""
    points_per_frame = max(len(tracks) * len(skeleton), poses.row_count // frame_count, 1)
    length = max(_POINTS_PER_WINDOW // points_per_frame, 256)
    index = np.array([tracks.index(name) if name in tracks else -1 for name in poses.facts["track_names"]], int)
    for start in range(0, frame_count, length):
        frames = range(start, min(start + length, frame_count))
        is_present = any(spans[name].start < frames.stop and start < spans[name].stop for name in tracks)
        stored = StoredPoses(
            poses,
            *((start, frames.stop) if is_present else (0, 0)),
            skeleton.keypoints,
            ["x", "y", "confidence", "origin"],
        )
        track = index[stored.track]
        order = np.lexsort((track, stored.frame))
        confidence, origin = stored.spread("confidence", np.float32(0)), stored.spread("origin", -1, ORIGINS)
        columns = stored.frame, track, stored.points(), np.nan_to_num(confidence), origin
        yield PoseWindow(frames, *(column[order[track[order] >= 0]] for column in columns))


def _by_track(clip: ClipPoses) -> dict[str, ClipPoses]:
    """A clip for each track, by what it adds to the file's name."""
    parts: dict[str, ClipPoses] = {}
    for index, track in enumerate(clip.track_names):
        part = ".track-" + re.sub(r"[^\w-]", "_", track)[:40]
        while part.casefold() in map(str.casefold, parts):
            part += f"_{index}"
        parts[part] = replace(clip, track_names=(track,))
    return parts
