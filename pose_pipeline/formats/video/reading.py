"""The one way to read a recording."""

from collections.abc import Iterator
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.suffixes import numbered_images
from pose_pipeline.formats.video import norpix
from pose_pipeline.formats.video.ffmpeg import ffmpeg_frames
from pose_pipeline.formats.video.frame import Frame, check_frame_size
from pose_pipeline.formats.video.images import image_frames


def read_frames(path: Path, threads: int = 1) -> Iterator[Frame]:
    """Every frame of a video, a Norpix `.seq` or a folder of numbered images, in order and all of one size.

    There is at least one frame. Damage raises `UserError` when it is reached, which for a file cut short is at the end.
    Use more `threads` only for a video that has been read whole before, since they can hide damage.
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
