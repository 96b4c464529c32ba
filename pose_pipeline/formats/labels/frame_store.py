"""Chosen frames of videos, in any order, with each video decoded once."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video import read_frames


class FrameStore:
    """Seeking can land on the wrong frame, so videos are decoded in order, into a temporary file."""

    def __init__(self) -> None:
        self._wanted: dict[Path, set[int]] = {}
        self._stored: dict[tuple[Path, int], tuple[int, int, tuple[int, ...]]] = {}  # offset, length and shape
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the store
        weakref.finalize(self, self._spool.close)
        self._decoding: Iterator[None] = iter(())
        self._lock = threading.Lock()

    def loader(self, video: Path, frame: int) -> Callable[[], Image]:
        """A function that loads that frame as RGB. Get every loader before calling any."""
        self._wanted.setdefault(video, set()).add(frame)
        return partial(self._load, video, frame)

    def _load(self, video: Path, frame: int) -> Image:
        with self._lock:
            with suppress(UserError):  # The error may be another video's. This video's own is raised again below.
                self._decode_until(video, frame)
            if (video, frame) not in self._stored:
                self._decoding = self._store_wanted(video)
                self._decode_until(video, frame)
            offset, length, shape = self._stored[video, frame]
            self._spool.seek(offset)
            packed = self._spool.read(length)
        pixels = np.frombuffer(pa.decompress(packed, int(np.prod(shape)), "zstd"), np.uint8).reshape(shape)
        return np.repeat(pixels, 3 // shape[2], axis=2)

    def _decode_until(self, video: Path, frame: int) -> None:
        """Decode the open video up to `frame`, or to its end if `video` is another. Only one is ever open."""
        while (video, frame) not in self._stored and next(self._decoding, "ended") is None:
            pass

    def _store_wanted(self, video: Path) -> Iterator[None]:
        wanted = self._wanted[video]
        last = max(wanted)
        for index, frame in enumerate(read_frames(video)):
            if index in wanted and (video, index) not in self._stored:
                pixels = frame.rgb()
                if np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2]):
                    pixels = pixels[..., :1].copy()
                packed = pa.compress(pixels.data, "zstd")
                self._stored[video, index] = (self._spool.seek(0, 2), self._spool.write(packed), pixels.shape)
                yield
            if index == last:
                return
        raise UserError(f"{video}: frame {last} is labelled, but the video has {index + 1} frames")
