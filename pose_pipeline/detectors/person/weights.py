"""Finding the two networks in what `detector.weights` names. `status` imports this, so it must stay light."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.limits import check_limit

PREFIXES = ("pose_detect", "pose_landmark")
"""How the names of the finder and of the landmark network begin, both in Google's bundles and in its older releases."""
SUFFIX = ".tflite"
LARGEST_BYTES = 100 * 2**20
"""The most that a bundle or a network may hold. Google's largest bundle is about 30 MB."""


class NetworkFile(NamedTuple):
    name: str
    """What an error calls the file."""
    content: bytes


def weight_files(path: Path) -> list[Path]:
    """Return the files whose content decides the detections: a bundle, or a folder's finder and landmark network."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path}: no such file or folder, though detector.weights names it")
    return [path / name for name in _network_names(path, [file.name for file in path.iterdir() if file.is_file()])]


def read_networks(path: Path) -> list[NetworkFile]:
    """Return the finder and the landmark network of a `.task` bundle or a folder."""
    try:
        if not path.is_file():
            return [_read(str(file), file, file.stat().st_size) for file in weight_files(path)]
        with zipfile.ZipFile(path) as bundle:
            return [
                _read(f"{path} ({name})", zipfile.Path(bundle, name), bundle.getinfo(name).file_size)
                for name in _network_names(path, bundle.namelist())
            ]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(
            f"{path}: this is not a whole .task bundle ({error}); detector.weights must name one, or a folder with "
            f"BlazePose's two {SUFFIX} files"
        ) from error
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror}), though detector.weights names it") from error


def _read(name: str, file: Path | zipfile.Path, size: int) -> NetworkFile:
    check_limit(name, "bytes in a network of detector.weights", size, LARGEST_BYTES)
    return NetworkFile(name, file.read_bytes())


def _network_names(source: Path, names: Sequence[str]) -> list[str]:
    found = []
    for prefix in PREFIXES:
        fitting = sorted(name for name in names if name.startswith(prefix) and name.endswith(SUFFIX))
        if len(fitting) != 1:
            raise UserError(
                f"{source}: detector.weights must hold exactly one file named {prefix}*{SUFFIX}, "
                f"but it has {' and '.join(fitting) or 'none'}"
            )
        found += fitting
    return found
