"""The one way to read a recording, and a way to write a video."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import replacing
from pose_pipeline.formats.decoders import norpix
from pose_pipeline.formats.decoders.ffmpeg import ffmpeg_frames
from pose_pipeline.formats.decoders.frame import Frame, check_frame_size
from pose_pipeline.formats.decoders.images import image_frames, read_image
from pose_pipeline.formats.suffixes import numbered_images

__all__ = ["Frame", "read_frames", "read_image", "write_video"]


def read_frames(path: Path, threads: int = 1) -> Iterator[Frame]:
    """Every frame of a video, a Norpix `.seq` or a folder of numbered images, in order and all of one size.

    There is at least one. Damage raises `UserError` when it is reached, which for a file cut short is at the end.
    More `threads` are for a video that has been read whole before, since with them damage shows late or never.
    """
    size = None
    try:
        for index, frame in enumerate(_frames_of(path, threads)):
            if size is None:
                size = (frame.width, frame.height)
                check_frame_size(path, *size)
            elif size != (frame.width, frame.height):
                raise UserError(
                    f"{path}: the size changes at frame {index}, "
                    f"from {size[0]}×{size[1]} to {frame.width}×{frame.height}"
                )
            yield frame
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error
    if size is None:
        raise UserError(f"{path}: the recording has no frames")


def _frames_of(path: Path, threads: int) -> Iterator[Frame]:
    if path.is_dir():
        return image_frames(numbered_images(path))
    with path.open("rb") as file:
        start = file.read(len(norpix.MAGIC))
    if not start:
        raise UserError(f"{path}: the file is empty")
    return norpix.norpix_frames(path) if start == norpix.MAGIC else ffmpeg_frames(path, threads)


def write_video(path: Path, images: Iterable[Image], fps: float, *, crf: int = 18, preset: str = "veryfast") -> None:
    """Write RGB or grey images of one size as an H.264 MP4 that browsers play.

    A lower `crf` keeps more detail, and a faster x264 `preset` makes a larger file. Browsers need even sides, so an odd
    one gains a copy of its last row or column; no pixel moves.
    """
    remaining = iter(images)
    first = next(remaining, None)
    if first is None:
        raise ValueError(f"no images to write to {path}")
    height, width = first.shape[:2]
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    with (
        replacing(path) as partial,
        av.open(f"file:{partial}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        options = {"crf": str(crf), "preset": preset}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.codec_context.colorspace, stream.codec_context.color_range = Colorspace.ITU601, ColorRange.MPEG
        for image in chain([first], remaining):
            if image.shape[:2] != (height, width):
                raise ValueError(f"images of two sizes for {path}: {first.shape} and {image.shape}")
            rgb = image if image.ndim == 3 else np.dstack([image] * 3)
            even = np.pad(rgb, padding, mode="edge") if height % 2 or width % 2 else np.ascontiguousarray(rgb)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))
        container.mux(stream.encode())
