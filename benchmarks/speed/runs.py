"""`run` from nothing, start-up and every table included."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import detectors
from benchmarks.common import new_study
from benchmarks.speed import inputs, plain_loop
from benchmarks.speed.cost import Cost, command_cost, cost_of
from benchmarks.speed.goals import amount, at_least, at_most
from pose_pipeline import FlowFields, connect

SHORT_CLIPS = 500
OPEN_FIELD_FRAMES = 2330
_DONE: dict[tuple[Path, int, int], tuple[Path, Cost]] = {}


def run(recording: Path, copies: int = 1, cores: int = 2) -> tuple[Path, Cost]:
    """The computed study, and what it cost. Each is run once, however many figures use it."""
    if (case := (recording, copies, cores)) not in _DONE:
        study = inputs.study_of(f"{recording.name}-x{copies}", recording, copies)
        _DONE[case] = study, command_cost("run", "--study", study, cores=cores)
        print(f"{study.name} on {cores}: {_DONE[case][1]}", file=sys.stderr)
    return _DONE[case]


def imported():
    recording = inputs.open_field(600)
    study, ours = run(recording)
    video = recording / "mouse.mp4"
    plain = cost_of(sys.executable, "-P", plain_loop.__file__, video)
    beside = f"decoding and full flow alone: {amount(plain.seconds, 's')}"
    yield at_least(
        "`run`, 10 minutes of open field", amount(ours.seconds, "s"), beside, plain.seconds / ours.seconds, 2
    )
    yield at_most("its flow at the keypoints", "", "full flow", _flow_error_px(study, video), 0.25, "px")


def _flow_error_px(study: Path, video: Path) -> float:
    """Over one turn of the loop."""
    with connect(study) as tables:
        rows = tables.sql(
            f"SELECT frame, x, y, unnest(flow_at(flow_fields, x, y)) FROM poses JOIN flow_fields USING (clip, frame) "
            f"WHERE frame < {OPEN_FIELD_FRAMES - 1}"
        )
        frame, points, ours = np.split(np.array(rows.fetchall()), [1, 3], axis=1)
    errors = []
    for index, full in zip(range(OPEN_FIELD_FRAMES - 1), plain_loop.full_flow(str(video)), strict=False):
        here = frame[:, 0] == index
        errors.append(np.linalg.norm(ours[here] - FlowFields.from_pixels([full]).sample(0, points[here]), axis=1))
    return float(np.concatenate(errors).mean())


@cache
def run_learned(cores: int = 2) -> Cost:
    settings = {"detector": {"model": str(detectors.open_field_model())}}
    study = new_study("learned", {"mouse.mp4": detectors.OPEN_FIELD_VIDEO}, settings)
    return command_cost("run", "--study", study, cores=cores)


def learned():
    rate = OPEN_FIELD_FRAMES / run_learned().seconds
    yield at_least("`run` with the learned detector, 78 s of open field", "", "", rate, 120, "frames/s")
    peers = {name: detectors.peer_frames_per_second(name) for name in detectors.PEERS}
    beside = "; ".join(f"{name}: {amount(each, 'frames/s')}" for name, each in peers.items())
    yield at_least("the same", amount(rate, "frames/s"), beside, rate / max(peers.values()), 2)


def scaling():
    def of_run(recording: Path, copies: int = 1) -> tuple[Cost, Cost]:
        return run(recording, copies)[1], run(recording, copies, cores=1)[1]

    for what, (two, one) in {
        "an hour of open field": of_run(inputs.open_field(3600)),
        f"{SHORT_CLIPS} clips of 2 s": of_run(inputs.rendered(2), SHORT_CLIPS),
        "10 minutes of open field": of_run(inputs.open_field(600)),
        "6 minutes of ten mice": of_run(inputs.ten_mice(360)),
        "78 s with the learned detector": (run_learned(), run_learned(cores=1)),
    }.items():
        ours, beside = amount(two.seconds, "s"), f"one core: {amount(one.seconds, 's')}"
        yield at_least(f"two cores, {what}", ours, beside, one.seconds / two.seconds, 1.8)


def memory():
    peaks = {}
    for what, recording in (("open field", inputs.open_field), ("ten mice", inputs.ten_mice)):
        short, peaks[what] = (run(recording(seconds))[1].peak_mb for seconds in (360, 3600))
        ours, beside = amount(peaks[what], "MB"), f"six minutes: {amount(short, 'MB')}"
        yield at_most(f"peak memory, an hour of {what}", ours, beside, 100 * (peaks[what] / short - 1), 15, "%")
    peaks |= {what: run(*made())[1].peak_mb for what, made in SIZES.items()}
    peaks["4K, 1 min"] = run(inputs.repeated(inputs.rendered(4, size=(3840, 2160)), 60))[1].peak_mb
    worst = max(peaks, key=peaks.get)
    yield at_most("a worker's peak memory, over all inputs", f"most with {worst}", "", peaks[worst], 1000, "MB")


SIZES = {
    "2 s": lambda: (inputs.rendered(2),),
    "an hour": lambda: (inputs.open_field(3600),),
    "1080p, 1 min": lambda: (inputs.rendered(60, size=(1920, 1080)),),
    "10 mice, 1 min": lambda: (inputs.ten_mice(60),),
    "68 keypoints, 1 min": lambda: (inputs.rendered(60, keypoints=68),),
    f"{SHORT_CLIPS} clips of 2 s": lambda: (inputs.rendered(2), SHORT_CLIPS),
}
"""The arguments of `run` for each kind of input."""
