"""A decoded frame, and what every decoder shares: its clock, its size limit and its grey scale."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core import limits
from pose_pipeline.core.arrays import Image

WHITE_LEVEL_SAMPLES = 32
"""How many frames, spread over a clip, decide its white level."""
_RESTART_PERIODS = 4  # A smaller step back is a timestamp out of order, not a restart.


@dataclass(frozen=True, slots=True)
class Frame:
    """One upright frame. Its pixels are converted only when asked for, and stay available after later frames."""

    time_s: float | None
    """Seconds since the first frame, always rising; None in a folder of images, which has no clock."""
    width: int
    height: int
    nominal_fps: float | None
    """The rate in the file's header. Timestamps are the better guide, but a single frame has only this."""
    pixels: Callable[[bool], Image]
    """Converts the frame, given whether colour is wanted. It may return grey for colour, or colour for grey."""
    nominal_count: int = 0
    """About how many frames the recording has, for showing progress; 0 if it does not say."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height. Some camcorders and converters store pixels that are not square."""

    def grey(self) -> Image:
        """(height, width), from 0 for black to 255 for white."""
        image = self.pixels(False)
        return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)

    def rgb(self) -> Image:
        """(height, width, 3)."""
        image = self.pixels(True)
        return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)


class Clock:
    """Turns a file's timestamps into seconds that start at 0 and always rise.

    A frame whose stamp is absent or repeated comes one nominal period after the last, and time then runs at half speed
    until the stamps have caught up. Where they start again, as in files joined end to end, time carries on.
    """

    def __init__(self, nominal_fps: float | None) -> None:
        self._period_s = 1 / (nominal_fps or 25)
        self._now_s = -self._period_s
        self._origin_s = 0.0
        self._last_stamp_s = np.inf

    def tick(self, stamp_s: float | None) -> float:
        expected_s = self._now_s + self._period_s
        if stamp_s is None or stamp_s == self._last_stamp_s:
            self._now_s = expected_s
            return expected_s
        if stamp_s < self._last_stamp_s - _RESTART_PERIODS * self._period_s:
            self._origin_s = stamp_s - expected_s
        stated_s, self._last_stamp_s = stamp_s - self._origin_s, stamp_s
        self._now_s = stated_s if stated_s > self._now_s + 1e-9 else self._now_s + self._period_s / 2
        return self._now_s


def check_frame_size(source: object, width: int, height: int) -> None:
    limits.check_limit(source, "pixels on a frame's side", max(width, height), limits.FRAME_SIDE_PX)


def white_level(samples: Iterable[NDArray[Any]]) -> int:
    """The value to show as white in deep grey frames: the top of the fewest bits that hold all the `samples`.

    Cameras store 10, 12 or 14 bits in 16, which would look black at full scale. Single hot pixels do not count.
    """
    brightest = max((int(cv2.medianBlur(np.array(sample, np.uint16), 3).max()) for sample in samples), default=0)
    return 2 ** max(brightest.bit_length(), 8) - 1


def to_8_bits(deep: NDArray[Any], white: int) -> Image:
    return np.asarray(cv2.convertScaleAbs(np.asarray(deep, np.uint16), alpha=255 / white), np.uint8)


def sample_frames(count: int) -> list[int]:
    """The evenly spaced frames that decide the white level of a clip of `count` frames."""
    return np.unique(np.linspace(0, count - 1, min(count, WHITE_LEVEL_SAMPLES)).astype(int)).tolist()
