"""DeepLabCut's predictions and labels, as CSV or HDF5. Lightning Pose writes the same layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Ints
from pose_pipeline.core.candidates import Source
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses import pandas_hdf5
from pose_pipeline.formats.poses.deeplabcut_table import IMAGE_NAME, is_coords_row, open_table
from pose_pipeline.formats.poses.frame_numbers import frames_in_names
from pose_pipeline.formats.poses.pose_file import PoseFile, checked_candidates
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.suffixes import natural_order


def is_table(sample: Sample) -> bool:
    """Whether it is a DeepLabCut table, of predictions or of labels."""
    return _coordinates(sample) is not None


def is_predictions(sample: Sample) -> bool:
    coordinates = _coordinates(sample)
    return coordinates is not None and (
        "likelihood" in coordinates
        or not (sample.path.name.startswith("CollectedData") or IMAGE_NAME.search(sample.text))
    )


def _coordinates(sample: Sample) -> set[str] | None:
    """The names in the table's last header row, as far as they can be seen; None if it is no such table."""
    if not sample.is_hdf5:
        if header := sample.header(is_coords_row):
            return set(header.names)
        # The header may be cut short, or too wide for the sample. A table of bone lengths has `coords` but no x.
        starts_as_one = sample.header(lambda names: names[0] == "scorer" and _is_scorer_row(names))
        return set() if starts_as_one and not sample.header(lambda names: "coords" in names) else None
    if not sample.hdf5_names:
        return None
    with hdf5.opened(sample.path) as file:
        try:
            columns = pandas_hdf5.read_columns(pandas_hdf5.find_frame(file))
        except (LookupError, ValueError, OSError, RuntimeError):
            keys = {"df_with_missing", "tracks"} if "DLC" in sample.path.name else {"df_with_missing"}
            return set() if keys & sample.hdf5_names else None
    names = {label[-1] for label in columns if len(label) in (3, 4)}
    return names if "x" in names else None


def _is_scorer_row(names: list[str]) -> bool:
    """pandas may have numbered the repeats of the scorer's name, and a cut may have shortened the last."""
    return len({name.partition(".")[0] for name in names[1:-1] if name}) == 1


def read_predictions(path: Path) -> PoseFile:
    return _read(path, partial(_frames_of_images, path))


def read_labelled_frames(path: Path) -> PoseFile:
    """A table of labels whose stills are all frames of one video."""
    return replace(_read(path, partial(frames_in_names, path)), frame_count=None)


def _frames_of_images(path: Path, images: Sequence[str]) -> Ints:
    """Stills in `labeled-data` are named by their frame of a video. Others are numbered as a folder of images is."""
    if all(image.startswith("labeled-data") for image in images):
        return frames_in_names(path, images)
    return np.argsort(sorted(range(len(images)), key=lambda row: natural_order(images[row])))


def _read(path: Path, frames_of: Callable[[Sequence[str]], Ints]) -> PoseFile:
    """`frames_of` numbers the rows of a table that names images."""
    table = open_table(path)
    track_names = tuple(dict.fromkeys(name for name, _ in table.subjects if name))
    identity = [track_names.index(name) if name else -1 for name, _ in table.subjects]
    source = [Source.EXTRA_PEAK if peak else Source.DETECTOR for _, peak in table.subjects]
    series, landmarks = PoseSeries(path, len(table.skeleton)), PoseSeries(path, len(table.landmark_names))
    frames: list[Ints] = []
    image_frames, images = None, {}
    for frame, values in table.blocks():
        if isinstance(frame, list):
            if image_frames is None:  # An image's frame depends on the names of all the others.
                image_frames = frames_of(named := [str(name) for names, _ in table.blocks() for name in names])
                images = dict(zip(image_frames.tolist(), named, strict=True))
            frame, image_frames = np.split(image_frames, [len(frame)])
        frames.append(frame)
        poses = table.poses(values).reshape(-1, len(table.skeleton), 3)
        columns = {"identity": np.tile(identity, len(frame)), "source": np.tile(source, len(frame))}
        series.add(checked_candidates(path, poses[..., :2], np.repeat(frame, len(source)), poses[..., 2], **columns))
        if table.landmark_names:
            points = table.landmarks(values)
            landmarks.add(checked_candidates(path, points[..., :2], frame, points[..., 2]))
    numbers, counts = np.unique(np.concatenate(frames), return_counts=True)
    if (counts > 1).any():
        raise UserError(f"{path}: frame {numbers[counts.argmax()]} has {counts.max()} rows")
    unique = PoseFile(Skeleton(table.landmark_names), landmarks) if table.landmark_names else None
    return PoseFile(
        table.skeleton, series, track_names, int(numbers.max(initial=-1)) + 1, landmarks=unique, images=images
    )
