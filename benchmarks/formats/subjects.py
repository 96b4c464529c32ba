"""Made-up poses of any length: each subject circles its own spot."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.export.clip import ClipPoses, PoseWindow

FPS = 30


def circling(frame_count: int, subjects: int, keypoints: int) -> ClipPoses:
    def windows(_: tuple[str, ...]) -> Iterator[PoseWindow]:
        random = np.random.default_rng(0)
        body = random.uniform(-30, 30, (keypoints, 2))
        for start in range(0, frame_count, 2000):
            frames = range(start, min(start + 2000, frame_count))
            frame, track = np.repeat(frames, subjects), np.tile(range(subjects), len(frames))
            angle, shape = frame / 40 + track, (len(frame), keypoints)
            centre = np.column_stack([100 + 200 * track + 40 * np.cos(angle), 100 + 40 * np.sin(angle)])
            points = (centre[:, None] + body + random.normal(0, 0.7, (*shape, 2))).astype(np.float32)
            confidence = random.uniform(0.6, 1, shape).astype(np.float32)
            yield PoseWindow(frames, frame, track, points, confidence, np.zeros(shape, int))

    skeleton = Skeleton(tuple(f"point{index}" for index in range(keypoints)))
    names = tuple(f"subject{index}" for index in range(subjects))
    return ClipPoses("a.mp4", [], (200 * subjects, 200), FPS, np.arange(frame_count) / FPS, skeleton, names, windows)
