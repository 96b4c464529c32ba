"""Detection in video, and its trade-offs (the Pose-NMS paper's Figures 3 and 4)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.merging import DETECTION_HEADER, VIDEO_METHODS, Judged, Method, curves, judge, merged, percent
from benchmarks.papers.people import jhmdb, posetrack
from benchmarks.papers.plots import Panel, plot
from benchmarks.papers.recording import Recording

SWEEPS = {
    "λ": ("smoothing", (0, 0.1, 1, 10, 100)),
    "T": ("window", (1, 2, 5, 10, 20, 50)),
    "overlap allowed by NMS first": ("overlap", (0.1, 0.3, 0.5, 0.7, 0.9, 1)),
}


def main(split: str) -> None:
    # PoseTrack has one clip, so it is never tuned on.
    sets = {"J-HMDB": jhmdb(split)} | ({"PoseTrack": [posetrack()]} if split == "test" else {})
    panels = []
    for name, clips in sets.items():
        judged, rows = _scored(VIDEO_METHODS, clips)
        header = ["method", *DETECTION_HEADER, "PCK 0.1", "last frame: best F1", "last frame: PCK 0.1"]
        print_table(f"{name}: detection", header, rows)
        panels.append(curves(f"{name}, all frames", judged))
        _sweep(name, clips)
    plot("video-detection", *panels)


def _sweep(name: str, clips: Sequence[Recording]) -> None:
    panels, table = [], []
    for label, (argument, values) in SWEEPS.items():
        _, rows = _scored({f"{value:g}": partial(merged, **{argument: value}) for value in values}, clips)
        table += [[label, value, f1, *rest] for value, f1, _, _, *rest in rows]
        x, f1, _, _, pck, last_f1, _ = zip(*rows, strict=True)
        panels.append(
            Panel(name, label, "%", {"best F1": (x, f1), "last frame: best F1": (x, last_f1), "PCK": (x, pck)})
        )
    print_table(f"{name}: sweeps", ["setting", "value", "best F1", "PCK 0.1", "last: best F1", "last: PCK 0.1"], table)
    plot(f"sweeps-{name.lower()}", *panels)


def _scored(methods: Mapping[str, Method], clips: Sequence[Recording]) -> tuple[dict[str, Judged], list[list[object]]]:
    def pck(each: Judged) -> float:
        return percent(np.nanmean(clips[0].correct(each.points, each.truth, 0.1)))

    every, last = judge(methods, clips), judge(methods, [_ending_a_window(clip) for clip in clips])
    return every, [
        [name, *each.columns, pck(each), last[name].columns[0], pck(last[name])] for name, each in every.items()
    ]


def _ending_a_window(clip: Recording) -> Recording:
    """Only the last frame labelled, and renumbered so that for every T of the sweep it has T − 1 frames before it."""
    last = int(clip.truth.frame[-1])
    shift = np.lcm.reduce(SWEEPS["T"][1]) - 1 - last
    truth, sip = (
        replace(each, frame=each.frame + shift)
        for each in (clip.truth.between(last, last + 1), clip.sip.between(0, last + 1))
    )
    return replace(clip, truth=truth, sip=sip, flow=replace(clip.flow, first_frame=shift))
