"""Writing a video that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.files import replacing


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
