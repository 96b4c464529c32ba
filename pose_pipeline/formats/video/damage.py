"""Signs of damage that FFmpeg passes over: it stops early at a cut, and skips what it cannot parse."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import av.logging
from av.container import InputContainer

# PyAV drops FFmpeg's log by default. We capture its errors, and keep them off standard error.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())

_SKIPPING_DEMUXERS = ("matroska,webm", "asf", "ogg", "nut")
_LOST_REFERENCE = "co located POCs unavailable"
_TAIL_BYTES = 2**16  # This is longer than any Ogg page.

Log = list[tuple[int, str, str]]
"""FFmpeg's errors: the level, the component and the message of each."""


class Damage(Exception):
    """The file is a video, but not all of it can be decoded."""


@contextmanager
def watching_log(expect_references: bool = False) -> Iterator[Log]:
    """Raises `Damage` after the block if, in this thread, a demuxer skipped data or a decoder missed a frame."""
    with av.logging.Capture() as log:
        yield log
    for _, component, message in log:
        if component in _SKIPPING_DEMUXERS:
            raise Damage(message.strip())
        if expect_references and _LOST_REFERENCE in message:
            raise Damage("frames before it are missing")


def check_complete(path: Path, container: InputContainer, stream: av.VideoStream, packet_count: int, end: int) -> None:
    """Raise `Damage` unless the `packet_count` packets, which stop at byte `end`, are the whole stream.

    This goes by the file's structure, since the frame count in a header is often merely wrong.
    """
    layout = container.format.name
    listed = 0
    if layout == "avi" or "mp4" in layout:
        listed = sum(entry.size > 0 for entry in stream.index_entries)
    elif layout == "mxf" and stream.duration and stream.time_base and stream.guessed_rate:
        listed = round(stream.duration * stream.time_base * stream.guessed_rate)
    if packet_count < listed:
        raise Damage(f"its index lists {listed:,} frames")
    with path.open("rb") as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(max(size - _TAIL_BYTES, 0))
        tail = file.read()
        match layout:
            case "avi":
                is_whole = packet_count >= stream.frames or _riff_length(file) <= size
            case "mpegts":
                is_whole = b"G" in (tail[-188:][:1], tail[-204:][:1])  # Each packet starts with this byte.
            case "ogg":
                is_whole = bool(tail[tail.rfind(b"OggS") + 5] & 4)  # This flag marks a stream's last page.
            case "gif":
                is_whole = b"\0;" in tail[-64:] and end >= size - 64
            case "yuv4mpegpipe":
                is_whole = end == size
            case _:
                is_whole = True
    if not is_whole:
        raise Damage("the file ends before its data does")


def _riff_length(file: BinaryIO) -> int:
    """How long an AVI says it is. One past a gigabyte has several RIFF chunks."""
    length = file.seek(0)
    while (chunk := file.read(8)).startswith(b"RIFF"):
        length = file.seek(int.from_bytes(chunk[4:], "little"), io.SEEK_CUR)
    return length
