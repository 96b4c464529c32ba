"""Reading video and pose files, and writing exports, beside the usual tool for each. It needs the `test` extra."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import sleap_io as sio
from movement.io import load_poses, save_poses

from benchmarks.common import DATA, OUT, print_table
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.export.clip import ClipPoses, PoseWindow
from pose_pipeline.formats.export.sleap import write_slp
from pose_pipeline.formats.export.tables import write_deeplabcut_csv, write_plain_csv
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames

FRAMES, TRACKS, KEYPOINTS = 40_000, 2, 13


def random_clip() -> ClipPoses:
    """About a million points."""
    count = FRAMES * TRACKS
    values = np.random.default_rng(0).random((count, KEYPOINTS, 3), np.float32)
    frame, track = np.divmod(np.arange(count), TRACKS)
    window = PoseWindow(range(FRAMES), frame, track, values[..., :2] * 640, values[..., 2], np.zeros((count, 13), int))
    skeleton = Skeleton(tuple(f"point{index}" for index in range(KEYPOINTS)))
    return ClipPoses(
        "a.mp4", [], (640, 640), 30, np.arange(FRAMES) / 30, skeleton, ("a", "b"), lambda _: iter([window])
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def our_decoding(video: Path, colour: bool) -> None:
    for frame in read_frames(video):
        frame.rgb() if colour else frame.grey()


def bare_decoding(video: Path, colour: bool) -> None:
    with av.open(str(video)) as file:
        file.streams.video[0].codec_context.thread_count = 1
        for frame in file.decode(video=0):
            frame.to_ndarray(format="rgb24", threads=1) if colour else np.frombuffer(frame.planes[0], np.uint8)


def main() -> None:
    cv2.setNumThreads(1)
    folder = OUT / "formats"
    folder.mkdir(parents=True, exist_ok=True)
    plain, table, slp = (folder / name for name in ("plain.csv", "deeplabcut.csv", "poses.slp"))
    clip, video = random_clip(), DATA / "animals/mouse-openfield/videos/m3v1mp4.mp4"
    write_plain_csv(plain, clip)
    write_deeplabcut_csv(table, clip)
    write_slp(slp, clip)
    labels, dataset = sio.load_slp(str(slp), open_videos=False), load_poses.from_dlc_file(table)
    (folder / "peer.csv").unlink(missing_ok=True)
    cases = {
        ("decode to grey", "PyAV, luma plane untouched"): (
            partial(our_decoding, video, False),
            partial(bare_decoding, video, False),
        ),
        ("decode to RGB", "PyAV"): (partial(our_decoding, video, True), partial(bare_decoding, video, True)),
        ("read .slp", "sleap-io, lazy, to an array"): (
            partial(read_poses, slp),
            lambda: sio.load_slp(str(slp), open_videos=False, lazy=True).numpy(return_confidence=True),
        ),
        ("read DeepLabCut CSV", "movement"): (partial(read_poses, table), partial(load_poses.from_dlc_file, table)),
        ("read plain CSV", "pandas, read and pivot"): (
            partial(read_poses, plain),
            lambda: pd.read_csv(plain).pivot(index=["frame", "track"], columns="keypoint", values=["x", "y"]),
        ),
        ("write .slp", "sleap-io"): (
            partial(write_slp, slp, clip),
            partial(sio.save_slp, labels, str(folder / "peer.slp"), verbose=False),
        ),
        ("write DeepLabCut CSV", "movement"): (
            partial(write_deeplabcut_csv, table, clip),
            partial(save_poses.to_dlc_file, dataset, folder / "peer.csv", split_individuals=False),
        ),
    }
    rows = []
    for (task, peer), works in cases.items():
        ours, theirs = map(cpu_seconds, works)
        rows.append((task, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}×"))
    print_table(
        "CPU seconds: 2,330 frames of 640×480, or 1.04 million points", ("task", "ours", "peer", "its", "speed"), rows
    )


if __name__ == "__main__":
    main()
