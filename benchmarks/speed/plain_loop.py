"""The floor for `run`: decoding and full-frame flow, and nothing else. `python plain_loop.py VIDEO`."""

import sys
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np


def full_flow(video: str) -> Iterator[np.ndarray]:
    def frames() -> Iterator[np.ndarray]:
        capture = cv2.VideoCapture(video)
        while (image := capture.read()[1]) is not None:
            yield cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    return (solver.calc(before, after, None) for before, after in pairwise(frames()))


if __name__ == "__main__":
    deque(full_flow(sys.argv[1]), maxlen=0)
