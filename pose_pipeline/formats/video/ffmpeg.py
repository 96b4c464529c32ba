"""Decoding through FFmpeg, which is made to report the damage that it would otherwise skip or conceal."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from pose_pipeline.core import limits
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES
from pose_pipeline.formats.video.damage import Damage, check_complete, watching_log
from pose_pipeline.formats.video.frame import Clock, Frame, check_frame_size, sample_frames, white_level
from pose_pipeline.formats.video.pixel_formats import Converter, plane_of

_MAX_PIXELS = {"max_pixels": str((limits.FRAME_SIDE_PX + 64) ** 2)}  # Decoders pad a frame a little.
# These conceal damage without flagging the frame, so they run in strict mode. Others would then refuse valid files.
_CONCEALING_CODECS = ("mjpeg", "hevc", "prores", "ffv1", "png")
_SEEK_MARGIN = 16
"""OpenCV starts its search so many frames early."""


def ffmpeg_frames(path: Path, threads: int) -> Iterator[Frame]:
    count = 0
    try:
        with _opened(path) as (container, stream):
            rate = stream.guessed_rate or stream.average_rate
            fps = float(rate) if rate else None
            clock, nominal_count = Clock(fps), round((container.duration or 0) / av.time_base * (fps or 0))
            # AVI stores frames in decoding order and has no display times; FFmpeg's guesses at them are shuffled.
            by_decoding_time = container.format.name == "avi"
            time_base, aspect = stream.time_base, float(stream.sample_aspect_ratio or 1)
            converter = None
            for decoded in _decoded(path, container, stream, threads):
                converter = converter or Converter(decoded, partial(_white_level, path))
                stamp = decoded.dts if by_decoding_time else decoded.pts
                time_s = clock.tick(None if stamp is None or not time_base else float(stamp * time_base))
                pixels = partial(converter.pixels, decoded)
                yield Frame(
                    time_s,
                    *converter.upright_size(decoded),
                    fps,
                    pixels,
                    nominal_count,
                    converter.upright_aspect(aspect),
                )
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
                    file, "r", options={"protocol_whitelist": "none", **_MAX_PIXELS}, metadata_errors="replace"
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
            strict = {"err_detect": "crccheck+explode"} if decoder.name in _CONCEALING_CODECS else {}
            decoder.options = _MAX_PIXELS | strict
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
            # Threads delay errors, so they are not used on a stream whose first frames are expected to fail.
            if packet.size and not packet_count and packet.is_keyframe:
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


def seeking(path: Path) -> Callable[[int], int]:
    """Gives the place in decoding of the frame that OpenCV shows when it is asked to seek a frame's number.

    OpenCV goes back to a keyframe, numbers that by its time and the mean rate, and counts on from there. Where frames
    were dropped, that is not the frame with that place.
    """
    try:
        with _opened(path) as (container, stream):
            packets = (each for each in container.demux(stream) if each.size and not each.is_discard)
            stamps = sorted((each.pts, each.dts or 0, each.is_keyframe) for each in packets if each.pts is not None)
            tick = float((stream.average_rate or 0) * (stream.time_base or 0))
            has_times = tick and stamps and container.format.name != "avi"
    except av.FFmpegError as error:
        raise UserError(f"{path}: the video is damaged or cut short: {error.strerror}") from error
    # A keyframe is found by its time of decoding, and numbered by its time of display.
    keyframes = [
        (tick * (dts - stamps[0][1]), int(tick * (pts - stamps[0][0]) + 0.5), place)
        for place, (pts, dts, is_key) in enumerate(stamps)
        if is_key
    ]

    def place_of(number: int) -> int:
        before = (each for each in reversed(keyframes) if each[0] <= number - _SEEK_MARGIN and each[1] < number)
        _, its_number, place = next(before, (0.0, 0, 0))
        return min(place + number - its_number, max(len(stamps) - 1, number * (number >= len(stamps))))

    return place_of if has_times else int


def _white_level(path: Path) -> int:
    """Samples keyframes from the whole clip, so that a dark start does not overexpose the rest."""
    try:
        with _opened(path) as (container, stream):
            wanted = set(sample_frames(sum(packet.is_keyframe for packet in container.demux(stream))))
        with _opened(path) as (container, stream):
            keyframes = (packet for packet in container.demux(stream) if packet.is_keyframe or not packet.size)
            chosen = (packet for index, packet in enumerate(keyframes) if index in wanted or not packet.size)
            return white_level(plane_of(frame) for packet in chosen for frame in packet.decode())
    except av.FFmpegError as error:
        raise UserError(f"{path}: the video is damaged or cut short: {error.strerror}") from error
