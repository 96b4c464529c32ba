"""Reading any pose file. A format is known by its content, and is one line of `FORMATS`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pose_pipeline.core import limits
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats import hdf5
from pose_pipeline.formats.poses import coco, deeplabcut, nwb, openpose, plain_csv, sleap, sleap_analysis, wide_csv
from pose_pipeline.formats.poses.pose_file import PoseFile
from pose_pipeline.formats.poses.sample import Sample
from pose_pipeline.formats.poses.scores import on_unit_scale
from pose_pipeline.formats.text import GZIP_ERRORS, is_gzipped, opened_bytes


class Format(NamedTuple):
    name: str
    recognises: Callable[[Sample], bool]
    read: Callable[[Path], PoseFile]
    stored_video: Callable[[Any], str | None] | None = None
    """Finds the path of the video in the open HDF5 file."""


class Glance(NamedTuple):
    """What the start of a pose file says."""

    format: str
    video: str | None = None
    """The path that its video had when it was made."""


WIDE_TABLE = "wide table"
"""The results of other analyses can look like this format too."""
FORMATS = (
    Format("SLEAP", sleap.is_slp, sleap.read_slp, sleap.stored_video),
    Format("DeepLabCut", deeplabcut.is_predictions, deeplabcut.read_predictions),
    Format(
        "SLEAP analysis H5", sleap_analysis.is_analysis_h5, sleap_analysis.read_analysis_h5, sleap_analysis.stored_video
    ),
    Format("SLEAP analysis CSV", wide_csv.is_sleap_csv, wide_csv.read_wide_csv),
    Format("NWB", nwb.has_poses, nwb.read_nwb, nwb.stored_video),
    Format("COCO results or AlphaPose", coco.is_results, coco.read_results),
    Format("COCO annotations of frames", coco.is_video_annotations, coco.read_video_annotations),
    Format("OpenPose", openpose.is_openpose_folder, openpose.read_openpose),
    Format("plain CSV", plain_csv.is_plain_csv, plain_csv.read_plain_csv),
    Format(WIDE_TABLE, wide_csv.is_wide_csv, wide_csv.read_wide_csv),
)

# h5py, NumPy and plain indexing raise these on a file that does not have the structure it should.
_MALFORMED = (OSError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError, *GZIP_ERRORS)
_NAMED_AS_POSES = re.compile(
    r"(\.slp|\.nwb|\.analysis\.(h5|csv)|(DLC|DeepCut).*shuffle.*\.(h5|csv))(\.gz)?$", re.IGNORECASE
)


def is_pose_file(path: Path) -> bool:
    """Whether `path` holds poses. A damaged file that looks like a pose file counts, so that its clip fails."""
    return glance(path) is not None


def glance(path: Path) -> Glance | None:
    """The format of a pose file and the video that it names, or None if it is no pose file."""
    sample, damaged = Sample(path), Glance("damaged")
    try:
        if not (known := _format_of(sample)):
            return damaged if _is_damaged(sample) else None
    except _MALFORMED:
        return damaged if _NAMED_AS_POSES.search(path.name) else None
    if known.stored_video:
        with suppress(*_MALFORMED, UserError), hdf5.opened(path) as file:
            return Glance(known.name, video if isinstance(video := known.stored_video(file), str) else None)
    return Glance(known.name)


def read_poses(path: Path) -> PoseFile:
    """Read and check the whole file. Its poses go to a temporary file; only JSON is held in memory whole."""
    with reporting_errors(path, "pose"):
        sample = Sample(path)
        known = _format_of(sample)
        if known is None:
            raise UserError(f"{path}: {_why_unknown(sample)}")
    with reporting_errors(path, known.name):
        poses = known.read(path)
    if not all(0 <= end < len(poses.skeleton) for edge in poses.skeleton.edges for end in edge):
        raise UserError(f"{path}: its skeleton links a keypoint that it does not have")
    landmarks = poses.landmarks and replace(poses.landmarks, series=on_unit_scale(path, poses.landmarks.series))
    return replace(poses, series=on_unit_scale(path, poses.series), landmarks=landmarks)


def read_video_labels(path: Path) -> PoseFile:
    """The true poses of one video: any pose file, or labels of stills that are named by frame, like `img0123.png`.

    Of a file that mixes a person's poses with predictions, it keeps the person's.
    """
    with reporting_errors(path, "label"):
        sample = Sample(path)
        if deeplabcut.is_table(sample) and not deeplabcut.is_predictions(sample):
            return deeplabcut.read_labelled_frames(path)
        if sample.text.lstrip().startswith("{"):
            return coco.read_video_annotations(path)
    poses = read_poses(path)
    by_person = poses.series.mapped(lambda window: window[np.any(window.pinned, axis=1)])
    return replace(poses, series=by_person) if len(by_person) else poses


@contextmanager
def reporting_errors(path: Path, kind: str) -> Iterator[None]:
    """Refuse a file that is too large, and turn the errors of a malformed one into a `UserError` that names it."""
    try:
        size = path.stat().st_size
        if is_gzipped(path):
            with opened_bytes(path) as file:
                size = file.seek(limits.POSE_FILE_BYTES + 1)
        if not Sample(path).is_hdf5:  # HDF5 may also hold images, so each dataset is limited instead.
            limits.check_limit(path, "bytes", size, limits.POSE_FILE_BYTES)
        with np.errstate(over="ignore", invalid="ignore"):  # A value too large for float32 becomes missing.
            yield
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path}: not a readable {kind} file: {cause}") from error


def _format_of(sample: Sample) -> Format | None:
    return next((known for known in FORMATS if known.recognises(sample)), None)


def _is_damaged(sample: Sample) -> bool:
    """Whether it cannot be opened, but has a pose file's name or contains the names of its datasets."""
    if sample.hdf5_names or not sample.path.is_file():
        return False
    if sample.is_hdf5 and any(name in sample.start for name in (b"df_with_missing", b"track_names", b"pred_points")):
        return True
    is_text = sample.path.name.lower().endswith((".csv", ".csv.gz")) and bool(sample.text.strip())
    return not is_text and bool(_NAMED_AS_POSES.search(sample.path.name))


def _why_unknown(sample: Sample) -> str:
    if sample.path.is_file() and not sample.start:
        return "the file is empty"
    if sample.is_hdf5 and not sample.hdf5_names:
        try:
            with hdf5.opened(sample.path) as file:
                list(file)
        except (OSError, RuntimeError) as error:
            return f"the file is damaged or cut short: {error}"
    if deeplabcut.is_table(sample):
        return "it holds labels of still images, not a video's poses; `train` takes it"
    return f"not a pose file in a known format ({', '.join(known.name for known in FORMATS)}), or a damaged one"
