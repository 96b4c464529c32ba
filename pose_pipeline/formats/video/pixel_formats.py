"""Converting FFmpeg's pixel formats to upright grey or RGB."""

from collections.abc import Callable
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from pose_pipeline.core.arrays import Image
from pose_pipeline.formats.video.frame import to_8_bits

_PLANAR_8_BIT = frozenset({"nv12", *(f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (411, 420, 422, 440, 444))})
_LUMA_GAIN = 255 / 219  # Most video keeps luma from 16 to 235.


class Converter:
    """Makes upright 8-bit arrays of one clip's decoded frames. `white` gives the `white_level` of deep grey."""

    def __init__(self, first: av.VideoFrame, white: Callable[[], int]) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        self._flip_x, self._flip_y = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._white = cache(white)
        self._idle_reformatters: list[VideoReformatter] = []

    def upright_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        return (frame.height, frame.width) if self._transposed else (frame.width, frame.height)

    def upright_aspect(self, stored: float) -> float:
        return 1 / stored if self._transposed else stored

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
            return to_8_bits(plane_of(frame), self._white())
        if layout == "gray":
            return plane_of(frame).copy()
        is_full_range = frame.color_range == ColorRange.JPEG or layout.startswith("yuvj")
        if layout in ("yuv444p", "yuvj444p") and colour:  # FFmpeg converts these to RGB slowly.
            yuv = cv2.merge([plane_of(frame, index) for index in range(3)])
            return cv2.transform(yuv, _yuv_to_rgb(frame.colorspace, is_full_range))
        if layout in _PLANAR_8_BIT and not colour:
            luma = plane_of(frame)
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


def plane_of(frame: av.VideoFrame, index: int = 0) -> np.ndarray:
    """A view of a full-size plane. The first is the grey or luma."""
    layout, plane = frame.format, frame.planes[index]
    if plane.line_size < 0:  # Grey in an AVI is stored bottom row first.
        return frame.to_ndarray()
    dtype = np.dtype(np.uint8 if layout.components[0].bits <= 8 else ">u2" if layout.is_big_endian else "<u2")
    return np.ndarray((frame.height, frame.width), dtype, memoryview(plane), strides=(plane.line_size, dtype.itemsize))
