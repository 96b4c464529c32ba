"""Videos and pose files as labs have them, with their true values."""

import csv
from fractions import Fraction
from functools import cache
from itertools import product

import av
import numpy as np
from scipy.ndimage import gaussian_filter1d

from pose_pipeline.demo import mice
from pose_pipeline.formats.video import write_video
from pose_pipeline_tests.studies import rows

SIZE, FRAMES, FPS = (320, 240), 60, 30
NAMES = mice.KEYPOINTS
SCORER = "DLC_resnet50_mazeJan1shuffle1_100"


@cache
def scene(seed=0, count=1, frames=FRAMES):
    """The images of mice that wander, and their (frames, mice, keypoints, 2) true poses."""
    rng = np.random.default_rng(seed)
    paths = mice.wander(rng, frames, count, SIZE)
    return list(mice.render(rng, paths, SIZE)), mice.true_poses(paths)


def recording(study, name):
    path = study / "recordings" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def film(study, name, seed=0, frames=FRAMES):
    """Write a video of one mouse, and return its (frames, keypoints, 2) true poses."""
    images, truth = scene(seed, 1, frames)
    write_video(recording(study, name), images, FPS)
    return truth[:, 0]


def walk(seed, frames=300, size=(640, 480)):
    """(frames, keypoints, 2) poses of a mouse that is not filmed, and goes its own way."""
    rng = np.random.default_rng(seed)
    heading = np.cumsum(gaussian_filter1d(rng.normal(0, 0.2, frames), 8)) + rng.uniform(0, 7)
    path = rng.uniform(0.3, 0.7, 2) * size + 2.5 * np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)
    return mice.true_poses(np.column_stack([path, heading])[:, None])[:, 0]


def jittered(points, seed=0, noise_px=0.3):
    return points + np.random.default_rng(seed).normal(0, noise_px, points.shape)


def write_table(path, header, body):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([*header, *body])
    return path


def write_deeplabcut(path, points, names=NAMES):
    columns = [(SCORER, *pair) for pair in product(names, ("x", "y", "likelihood"))]
    header = zip(("scorer", "bodyparts", "coords"), *columns, strict=True)
    values = np.dstack([points, np.full(points.shape[:2], 0.95)]).reshape(len(points), -1).round(4)
    return write_table(path, header, ([frame, *row] for frame, row in enumerate(values.tolist())))


def write_plain(path, points, names=NAMES, first_frame=0, header=("frame", "keypoint", "x", "y", "confidence")):
    cells = np.argwhere(np.isfinite(points[..., 0]))
    return write_table(path, [header], ([t + first_frame, names[k], *points[t, k].round(5), 0.95] for t, k in cells))


def length_of(points):
    """The length of the path of the centre of (frames, keypoints, 2) poses."""
    return np.linalg.norm(np.diff(points.mean(axis=1), axis=0), axis=1).sum()


def distances(study, by="track"):
    return dict(rows(study, f"SELECT {by}, distance_px FROM track_metrics JOIN clips USING (clip)"))


def encode(path, images, stamps=None, aspect=1):
    """A grey video whose frames have these timestamps, in thirtieths of a second, and this shape of pixel."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "18", "g": "12"})
        stream.height, stream.width = images[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for image, stamp in zip(images, range(len(images)) if stamps is None else stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(np.atleast_3d(image)[..., 0].copy(), format="gray")
            frame.pts, frame.time_base = int(stamp), Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
