"""Fetching Google's BlazePose bundle into the user's cache, the first time that it is needed."""

import hashlib
import time
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from filelock import FileLock
from platformdirs import user_cache_path

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import replacing

SILENCE_S, LONGEST_S = 30.0, 600.0
"""A download is given up if the server says nothing for the first time, or has not finished in the second."""
CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Published:
    """A file at an address whose content never changes."""

    url: str
    size: int
    sha256: str

    def is_at(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


BUNDLE = Published(
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/float16/1/"
    "pose_landmarker_full.task",
    9_398_198,
    "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1",
)


def cached_bundle() -> Path:
    """Return the bundle's place in the cache. It is downloaded if it is not there, or has been damaged."""
    path = user_cache_path("pose-pipeline", appauthor=False) / BUNDLE.url.rpartition("/")[2]
    try:
        if not BUNDLE.is_at(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Workers that start together wait here for the first, and then find its file.
            with FileLock(path.with_suffix(".lock"), timeout=LONGEST_S + SILENCE_S):
                if not BUNDLE.is_at(path):
                    _download(BUNDLE, path)
    except (OSError, HTTPException, ValueError) as error:
        raise UserError(
            f"BlazePose's weights could not be downloaded to {path.parent} ({error}). Try again, or fetch {BUNDLE.url} "
            "in a browser and give its path as detector.weights in pose.yaml"
        ) from error
    return path


def _download(published: Published, path: Path) -> None:
    deadline = time.monotonic() + LONGEST_S
    with replacing(path) as partial:
        with urlopen(published.url, timeout=SILENCE_S) as response, partial.open("wb") as file:
            while chunk := response.read1(CHUNK_BYTES):
                file.write(chunk)
                if file.tell() > published.size:
                    raise ValueError(f"the server sent more than the file's {published.size:,} bytes")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took over {LONGEST_S:g} s")
        if not published.is_at(partial):
            raise ValueError(f"the {partial.stat().st_size:,} bytes that arrived do not have the expected checksum")
