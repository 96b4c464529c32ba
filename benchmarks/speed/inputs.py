"""Recordings of the sizes that the goals name. Each is made once, and kept as a folder of files."""

import shutil
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import av
import h5py
import numpy as np

from benchmarks.common import distinct_copy, new_study
from benchmarks.detectors import OPEN_FIELD, OPEN_FIELD_VIDEO
from pose_pipeline.demo import mice
from pose_pipeline.demo.study import write_poses
from pose_pipeline.formats.video import write_video
from testbed.paths import OUT

FPS = 30


def study_of(name: str, folder: Path, copies: int = 1, settings: dict | None = None) -> Path:
    """A study with nothing computed, holding the recording in `folder` so many times."""
    files = {f"{copy}/{file.name}": file for copy in range(copies) for file in folder.iterdir()}
    study = new_study(name, files, settings)
    for number, (relative, file) in enumerate(files.items()):
        if file.suffix == ".mp4" and not relative.startswith("0/"):
            (link := study / "recordings" / relative).unlink()
            distinct_copy(file, link, number)
    return study


def open_field(seconds: int) -> Path:
    """The open-field video and its four networks' predictions, repeated until they last so long."""

    def make(folder: Path) -> None:
        frames = loop_video(OPEN_FIELD_VIDEO, folder / "mouse.mp4", seconds * FPS)
        for number, file in enumerate(sorted((OPEN_FIELD / "predictions").iterdir())):
            copy = folder / f"mouseDLC_resnet50_shuffle{number}{file.suffix}"
            (_loop_h5 if file.suffix == ".h5" else _loop_csv)(file, copy, frames)

    return _kept(f"open-field-{seconds}", make)


def rendered(seconds: int, subjects: int = 2, keypoints: int = 5, size: tuple[int, int] = (640, 480)) -> Path:
    """Drawn mice with a poor network's guesses, as a plain CSV. Keypoints past the five lie between those."""

    def make(folder: Path) -> None:
        rng = np.random.default_rng([seconds, subjects, keypoints, *size])
        paths = mice.wander(rng, seconds * FPS, subjects, size)
        blend = np.vstack([np.eye(5), rng.dirichlet(np.full(5, 0.3), keypoints - 5)])
        names = [*mice.KEYPOINTS, *(f"spot_{number}" for number in range(5, keypoints))]
        predictions = mice.noisy_predictions(rng, blend @ mice.true_poses(paths))
        write_poses(folder / "mice.csv", "instance", *predictions, names)
        write_video(folder / "mice.mp4", mice.render(rng, paths, size), FPS)

    return _kept(f"rendered-{seconds}-{subjects}-{keypoints}-{size[1]}", make)


def ten_mice(seconds: int) -> Path:
    return repeated(rendered(60, subjects=10), seconds)


def repeated(drawn: Path, seconds: int) -> Path:
    """A `rendered` recording over and over, which is far quicker than drawing it for so long."""

    def make(folder: Path) -> None:
        frames = loop_video(drawn / "mice.mp4", folder / "mice.mp4", seconds * FPS)
        header, *lines = (drawn / "mice.csv").read_text().splitlines(keepends=True)
        rows = [(int(frame), rest) for frame, _, rest in (line.partition(",") for line in lines)]
        with (folder / "mice.csv").open("w") as file:
            file.write(header)
            for start in range(0, frames, rows[-1][0] + 1):
                file.writelines(f"{start + frame},{rest}" for frame, rest in rows if start + frame < frames)

    return _kept(f"{drawn.name}-for-{seconds}", make)


def loop_video(source: Path, target: Path, frames: int) -> int:
    """Repeat a video's packets without decoding them, for about so many `frames`. Returns how many."""
    with av.open(source) as original, av.open(target, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        packets = [packet for packet in original.demux(video=0) if packet.size]
        stamps = [(packet.pts, packet.dts) for packet in packets]
        length, latest = len(packets) * packets[0].duration, -1
        for count, index in enumerate(cycle(range(len(packets)))):
            pts, dts = (stamp + count // len(packets) * length for stamp in stamps[index])
            if count >= frames and latest < count * packets[0].duration:  # No frame before this one is still to come.
                return count
            packet = av.Packet(bytes(packets[index]))
            packet.pts, packet.dts, packet.is_keyframe = pts, dts, packets[index].is_keyframe
            packet.time_base, packet.duration, packet.stream = packets[index].time_base, packets[0].duration, stream
            copy.mux(packet)
            latest = max(latest, pts)
    raise AssertionError("a cycle does not end")


def _loop_h5(source: Path, target: Path, frames: int) -> None:
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        table = file["df_with_missing/table"]
        rows = table[:][np.arange(frames) % len(table)]
        rows["index"] = np.arange(frames)
        table.resize((frames,))
        table[:], table.attrs["NROWS"] = rows, frames


def _loop_csv(source: Path, target: Path, frames: int) -> None:
    lines = source.read_text().splitlines()
    rows = islice(cycle(line.partition(",")[2] for line in lines[3:]), frames)
    target.write_text("\n".join([*lines[:3], *(f"{frame},{row}" for frame, row in enumerate(rows))]) + "\n")


def _kept(name: str, make: Callable[[Path], None]) -> Path:
    folder = OUT / "inputs" / name
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".partial"), ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder
