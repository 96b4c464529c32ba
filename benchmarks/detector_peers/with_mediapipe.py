"""MediaPipe's own pipeline with its defaults, in its own environment: `with_mediapipe.py OUT.npy FILE...`.

It saves whether each image, or each frame of a video, has a person.
"""

import sys

import cv2
import numpy as np
from mediapipe.python.solutions.pose import Pose


def frames(file):
    capture = cv2.VideoCapture(file)
    while (frame := capture.read()[1]) is not None:
        yield frame


if __name__ == "__main__":
    out, *files = sys.argv[1:]
    stills = len(files) > 1
    with Pose(static_image_mode=stills) as pose:
        images = map(cv2.imread, files) if stills else frames(files[0])
        found = [pose.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).pose_landmarks is not None for image in images]
    np.save(out, found)
