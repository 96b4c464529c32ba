"""Norpix StreamPix `.seq` recordings, raw or with a JPEG or PNG for each frame. FFmpeg does not read them."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video.frame import Clock, Frame, check_frame_size, sample_frames, to_8_bits, white_level
from pose_pipeline.formats.video.images import decode_image

MAGIC = struct.pack("<I", 0xFEED)

_HEADER = struct.Struct("<28x i 516x I I I 4x I I I 4x I d")
_STAMP = struct.Struct("<I H H")  # seconds, milliseconds, microseconds
_GREY, _BAYER, _BGR = 100, 101, 200
_COMPRESSED = (1, 2, 102, 103, 201)
_SIGNATURES = (b"\xff\xd8", b"\x89P")


@dataclass(frozen=True)
class _Header:
    version: int
    width: int
    height: int
    bits_per_pixel: int
    image_bytes: int
    image_format: int
    frame_count: int
    frame_bytes: int
    """The size of a raw frame's record: its image, its timestamp and padding."""
    fps: float

    @property
    def start(self) -> int:
        return 8192 if self.version >= 5 else 1024

    @property
    def is_compressed(self) -> bool:
        return self.image_format in _COMPRESSED


def norpix_frames(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        header = _read_header(path, file)
        fps = header.fps if 0 < header.fps < np.inf else None
        clock = Clock(fps)
        white = cache(partial(_white_level, path, header))
        records = _compressed_records if header.is_compressed else _raw_records
        for count, (stored, stamp) in enumerate(records(file, header)):
            if len(stamp) < _STAMP.size:
                raise UserError(f"{path}: the file is cut short or damaged in frame {count}")
            if count >= header.frame_count and not any(stamp) and not any(stored):
                return  # This space was reserved and never recorded into.
            seconds, milliseconds, microseconds = _STAMP.unpack(stamp)
            time_s = round(clock.tick(seconds + milliseconds / 1e3 + microseconds / 1e6), 6)
            pixels = partial(_pixels, stored, header, white, f"{path}, frame {count}")
            yield Frame(time_s, header.width, header.height, fps, pixels, header.frame_count)


def _read_header(path: Path, file: BinaryIO) -> _Header:
    stored = file.read(_HEADER.size)
    if len(stored) < _HEADER.size:
        raise UserError(f"{path}: the file is cut short in its header")
    header = _Header(*_HEADER.unpack(stored))
    check_frame_size(path, header.width, header.height)
    if header.is_compressed:
        return header
    if (header.image_format, header.bits_per_pixel) not in ((_GREY, 8), (_GREY, 16), (_BAYER, 8), (_BGR, 24)):
        raise UserError(
            f"{path}: Norpix image format {header.image_format} with {header.bits_per_pixel} bits is not supported; "
            "export it from StreamPix as grey, BGR or JPEG"
        )
    needed = header.width * header.height * header.bits_per_pixel // 8
    if not 0 < needed <= header.image_bytes <= min(header.frame_bytes - _STAMP.size, 4 * needed):
        raise UserError(f"{path}: the sizes in its Norpix header do not fit together")
    return header


def _raw_records(file: BinaryIO, header: _Header) -> Iterator[tuple[bytes, bytes]]:
    """Each frame's image and timestamp, as stored. If the file is cut short, so is the last timestamp."""
    for position in range(header.start, file.seek(0, 2), header.frame_bytes):
        file.seek(position)
        yield file.read(header.image_bytes), file.read(_STAMP.size)


def _compressed_records(file: BinaryIO, header: _Header) -> Iterator[tuple[bytes, bytes]]:
    """Like `_raw_records`. Each image follows its length in bytes, and writers leave different padding before that."""
    end = file.seek(0, 2)
    starts: tuple[int, ...] = (1024, 8192)
    while starts[0] + _STAMP.size < end:
        for start in starts:
            file.seek(start)
            lead = file.read(6)
            length = int.from_bytes(lead[:4], "little")
            if lead[4:] in _SIGNATURES and len(lead) < length <= end - start:
                break
        else:
            yield b"", b""
            return
        yield lead[4:] + file.read(length - len(lead)), file.read(_STAMP.size)
        starts = (file.tell(), file.tell() + 8)


def _raw_pixels(stored: bytes, header: _Header) -> NDArray[Any]:
    row_bytes = header.image_bytes // header.height  # Rows may be padded.
    rows = np.frombuffer(stored, np.uint8, row_bytes * header.height).reshape(header.height, row_bytes)
    pixels = rows[:, : header.width * header.bits_per_pixel // 8].copy()
    if header.image_format == _BGR:
        return cv2.cvtColor(pixels.reshape(header.height, header.width, 3), cv2.COLOR_BGR2RGB)
    return pixels.view("<u2") if header.bits_per_pixel == 16 else pixels


def _pixels(stored: bytes, header: _Header, white: Callable[[], int], name: str, colour: bool) -> Image:
    pixels = decode_image(stored, name) if header.is_compressed else _raw_pixels(stored, header)
    if pixels.shape[:2] != (header.height, header.width):
        raise UserError(f"{name}: the image is not the size that the file's header gives")
    if header.image_format in (_BAYER, 103) and pixels.ndim == 2:
        # The header does not name the colour pattern; a 2×2 mean is the brightness under any of them.
        return np.asarray(cv2.blur(pixels, (2, 2)), np.uint8)
    return pixels if pixels.dtype == np.uint8 else to_8_bits(pixels, white())


def _white_level(path: Path, header: _Header) -> int:
    def sample(file: BinaryIO, frame: int) -> NDArray[Any]:
        file.seek(header.start + frame * header.frame_bytes)
        return _raw_pixels(file.read(header.image_bytes), header)

    with path.open("rb") as file:
        count = (file.seek(0, 2) - header.start - header.image_bytes) // header.frame_bytes + 1
        return white_level(sample(file, frame) for frame in sample_frames(count))
