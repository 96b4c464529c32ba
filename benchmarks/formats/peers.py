"""Reading video and pose files, and writing exports, beside the usual tool for each."""

import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import sleap_io as sio
from movement.io import load_poses, save_poses

from benchmarks.common import print_table
from benchmarks.formats.subjects import circling
from pose_pipeline.formats.export.sleap import write_slp
from pose_pipeline.formats.export.tables import write_deeplabcut_csv, write_plain_csv
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.paths import DATA, OUT


def cpu_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def our_reading(path: Path) -> None:
    assert len(read_poses(path).candidates)


def movement_writing(dataset: object, path: Path) -> None:
    path.unlink(missing_ok=True)
    save_poses.to_dlc_file(dataset, path, split_individuals=False)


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
    clip, video = circling(40_000, 2, 13), DATA / "animals/mouse-openfield/videos/m3v1mp4.mp4"
    windows = list(clip.windows())
    clip = replace(clip, read_tracks=lambda _: iter(windows))
    write_plain_csv(plain, clip)
    write_deeplabcut_csv(table, clip)
    write_slp(slp, clip)
    long_digits = folder / "deeplabcut-long.csv"  # DeepLabCut saves its float32 values as float64, through pandas.
    pd.read_csv(table, header=[0, 1, 2, 3], index_col=0).astype(np.float32).astype(float).to_csv(long_digits)
    labels, dataset = sio.load_slp(str(slp), open_videos=False), load_poses.from_dlc_file(table)
    cases = {
        ("decode to grey", "PyAV, luma plane untouched"): (
            partial(our_decoding, video, False),
            partial(bare_decoding, video, False),
        ),
        ("decode to RGB", "PyAV"): (partial(our_decoding, video, True), partial(bare_decoding, video, True)),
        ("read .slp", "sleap-io, lazy, to an array"): (
            partial(our_reading, slp),
            lambda: sio.load_slp(str(slp), open_videos=False, lazy=True).numpy(return_confidence=True),
        ),
        ("read DeepLabCut CSV", "movement"): (partial(our_reading, table), partial(load_poses.from_dlc_file, table)),
        ("read DeepLabCut CSV, 17 digits", "movement"): (
            partial(our_reading, long_digits),
            partial(load_poses.from_dlc_file, long_digits),
        ),
        ("read plain CSV", "pandas, read and pivot"): (
            partial(our_reading, plain),
            lambda: pd.read_csv(plain).pivot(index=["frame", "track"], columns="keypoint", values=["x", "y"]),
        ),
        ("write .slp", "sleap-io"): (
            partial(write_slp, slp, clip),
            partial(sio.save_slp, labels, str(folder / "peer.slp"), verbose=False),
        ),
        ("write DeepLabCut CSV", "movement"): (
            partial(write_deeplabcut_csv, table, clip),
            partial(movement_writing, dataset, folder / "peer.csv"),
        ),
    }
    rows = []
    for (task, peer), works in cases.items():
        ours, theirs = map(cpu_seconds, works)
        rows.append((task, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}×"))
    print_table(
        "CPU seconds: 2,330 frames of 640×480, or 1.04 million points", ("task", "ours", "peer", "its", "speed"), rows
    )
