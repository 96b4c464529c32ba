"""Decoding through FFmpeg, which is made to report the damage that it would otherwise skip or conceal."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.damage import Damage, check_complete, watching_log
from pose_pipeline.formats.frame import Clock, Frame, check_frame_size, spread, to_8_bits, white_level
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES

_MOST_PIXELS = {"max_pixels": str((limits.FRAME_SIDE_PX + 64) ** 2)}  # decoders pad a frame a little
# These conceal damage without flagging the frame. Others are not made strict: they would refuse harmless oddities.
_QUIET = ("mjpeg", "hevc", "prores", "ffv1", "png")
_PLANAR_8_BIT = frozenset({"nv12", *(f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (411, 420, 422, 440, 444))})
_LUMA_GAIN = 255 / 219  # most video keeps luma from 16 to 235


def ffmpeg_frames(path: Path, threads: int) -> Iterator[Frame]:
    count = 0
    try:
        with _opened(path) as (container, stream):
            rate = stream.guessed_rate or stream.average_rate
            fps = float(rate) if rate else None
            clock, about = Clock(fps), round((container.duration or 0) / av.time_base * (fps or 0))
            # AVI stores frames in decoding order and has no display times; FFmpeg's guesses at them are shuffled.
            by_decoding_time = container.format.name == "avi"
            time_base = stream.time_base
            converter = None
            for decoded in _decoded(path, container, stream, threads):
                converter = converter or _Converter(path, decoded)
                stamp = decoded.dts if by_decoding_time else decoded.pts
                time_s = clock.tick(None if stamp is None or not time_base else float(stamp * time_base))
                yield Frame(time_s, *converter.upright_size(decoded), fps, partial(converter.pixels, decoded), about)
                count += 1
    except (av.FFmpegError, Damage) as error:
        cause = error.strerror if isinstance(error, av.FFmpegError) else error
        raise UserError(f"{path}: the video is damaged or cut short at frame {count}: {cause}") from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file's main video stream. FFmpeg gets its bytes and its suffix, and may open nothing itself."""
    with io.FileIO(path) as file:
        file.name = "video" + (path.suffix if path.suffix.lower() in VIDEO_SUFFIXES else "")
        try:
            with watching_log() as log:
                container = av.open(
                    file, "r", options={"protocol_whitelist": "none", **_MOST_PIXELS}, metadata_errors="replace"
                )
        except (av.FFmpegError, OSError) as error:
            cause = log[-1][2].strip() if log else error.strerror
            raise UserError(f"{path}: not a video, or one that is cut short or damaged ({cause})") from error
        with container:
            streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
            if not streams:
                raise UserError(f"{path}: the file holds no video{', only sound' if container.streams.audio else ''}")
            if streams[0].codec_context is None:
                raise UserError(f"{path}: FFmpeg has no decoder for this video's codec")
            stream, decoder = streams[0], streams[0].codec_context
            check_frame_size(path, decoder.width, decoder.height)
            if any("exceeds specified max pixel count" in message for _, _, message in log):
                raise UserError(f"{path}: its frames are past the limit of {limits.FRAME_SIDE_PX:,} pixels a side")
            decoder.options = _MOST_PIXELS | ({"err_detect": "crccheck+explode"} if decoder.name in _QUIET else {})
            decoder.thread_count = 1
            yield container, stream


def _decoded(path: Path, container: InputContainer, stream: av.VideoStream, threads: int) -> Iterator[av.VideoFrame]:
    """Every frame in display order, or an error at the first sign that one is missing or wrong."""
    packets = container.demux(stream)
    packet_count = keyframes = end = 0
    while True:
        # A stream that was captured live, or cut from a longer one, may begin with frames that refer to lost ones.
        with watching_log(expect_references=keyframes > 1):
            packet = next(packets, None)
            if packet is None:
                break
            if packet.is_corrupt:
                raise Damage("part of its data is missing")
            if packet.size and not packet_count and packet.is_keyframe:  # Else the first errors must come on time.
                stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
            if packet.size:
                packet_count, keyframes = packet_count + 1, keyframes + packet.is_keyframe
                end = (packet.pos or 0) + packet.size
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if keyframes:
                    raise
                frames = []
        for frame in frames:
            if frame.is_corrupt:
                raise Damage("part of the picture cannot be decoded")
            yield frame
    check_complete(path, container, stream, packet_count, end)


class _Converter:
    """Makes upright 8-bit arrays of one clip's decoded frames."""

    def __init__(self, path: Path, first: av.VideoFrame) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        self._flip_x, self._flip_y = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._white: Callable[[], int] = cache(partial(_white_level, path))
        self._idle_reformatters: list[VideoReformatter] = []

    def upright_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        return (frame.height, frame.width) if self._transposed else (frame.width, frame.height)

    def pixels(self, frame: av.VideoFrame, colour: bool) -> Image:
        image = self._as_stored(frame, colour)
        if self._transposed:
            image = cv2.transpose(image)
        if self._flip_x or self._flip_y:
            image = cv2.flip(image, -1 if self._flip_x and self._flip_y else int(self._flip_x))
        return np.asarray(image, np.uint8)

    def _as_stored(self, frame: av.VideoFrame, colour: bool) -> np.ndarray:
        layout = frame.format.name
        if layout.startswith("gray1"):
            return to_8_bits(_plane(frame), self._white())
        if layout == "gray":
            return _plane(frame).copy()
        is_full_range = frame.color_range == ColorRange.JPEG or layout.startswith("yuvj")
        if layout in ("yuv444p", "yuvj444p") and colour:  # FFmpeg has no quick way from these to RGB
            yuv = cv2.merge([_plane(frame, index) for index in range(3)])
            return cv2.transform(yuv, _yuv_to_rgb(frame.colorspace, is_full_range))
        if layout in _PLANAR_8_BIT and not colour:
            luma = _plane(frame)
            return luma.copy() if is_full_range else cv2.addWeighted(luma, _LUMA_GAIN, luma, 0, -16 * _LUMA_GAIN)
        # Setting a reformatter up costs more than using it, and two threads cannot share one.
        try:
            reformatter = self._idle_reformatters.pop()
        except IndexError:
            reformatter = VideoReformatter()
        converted = reformatter.reformat(frame, format="rgb24", threads=1)
        self._idle_reformatters.append(reformatter)
        # The decoder may still predict from a frame that needed no conversion, so the caller gets a copy of that.
        return np.array(converted.to_ndarray(), order="C", copy=True if converted is frame else None)


@cache
def _yuv_to_rgb(colour_space: int, is_full_range: bool) -> np.ndarray:
    """The (3, 4) affine map of ITU-R BT.709, BT.2020 or, for any other stream, BT.601."""
    red, blue = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}.get(colour_space, (0.299, 0.114))
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    to_rgb = np.linalg.inv(to_yuv) * (1 if is_full_range else np.array([_LUMA_GAIN, 255 / 224, 255 / 224]))
    return np.column_stack([to_rgb, -to_rgb @ [0 if is_full_range else 16, 128, 128]])


def _plane(frame: av.VideoFrame, index: int = 0) -> np.ndarray:
    """A view of a full-size plane. The first is the grey or luma."""
    layout, plane = frame.format, frame.planes[index]
    if plane.line_size < 0:  # grey in an AVI is stored bottom row first
        return frame.to_ndarray()
    dtype = np.dtype(np.uint8 if layout.components[0].bits <= 8 else ">u2" if layout.is_big_endian else "<u2")
    return np.ndarray((frame.height, frame.width), dtype, memoryview(plane), strides=(plane.line_size, dtype.itemsize))


def _white_level(path: Path) -> int:
    """From keyframes all through the clip, so that a dark start does not burn out the rest."""
    try:
        with _opened(path) as (container, stream):
            wanted = set(spread(sum(packet.is_keyframe for packet in container.demux(stream))))
        with _opened(path) as (container, stream):
            keyframes = (packet for packet in container.demux(stream) if packet.is_keyframe or not packet.size)
            chosen = (packet for place, packet in enumerate(keyframes) if place in wanted or not packet.size)
            return white_level(_plane(frame) for packet in chosen for frame in packet.decode())
    except av.FFmpegError as error:
        raise UserError(f"{path}: the video is damaged or cut short: {error.strerror}") from error
