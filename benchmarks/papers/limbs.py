"""The mixing paper's components on J-HMDB (its Figure 4 and Section 4.5)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.merging import percent
from benchmarks.papers.people import jhmdb
from benchmarks.papers.plots import Panel, plot
from benchmarks.papers.recording import Recording, best, pooled
from pose_pipeline.algorithms.accuracy.detection import match_nearest
from pose_pipeline.algorithms.accuracy.keypoints import either_way_round, localisation_accuracy
from pose_pipeline.algorithms.accuracy.pairs import take
from pose_pipeline.algorithms.limb_mixing import mix_limbs, single_image_pose, whole_pose_viterbi
from pose_pipeline.algorithms.limb_mixing.per_track import LIMB_SCALE
from pose_pipeline.algorithms.numerics.geometry import extents
from pose_pipeline.algorithms.options import PAPER_WEIGHTS, TrackingOptions
from pose_pipeline.algorithms.tracking import DEFAULTS, track_poses
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.detectors.hog.detector import CANDIDATES

Method = Callable[[Recording], Candidates]

PARTS = ("shoulder", "elbow", "wrist")
PAPERS_COUNT = 300
TUNED_MOTION = 0.3
"""The weight of the wrist prior that did best on the training clips. The paper's is 2."""
COUNTS = (10, 30, 100, 300, 600, 900)
THRESHOLDS_PX = np.arange(5, 41, 5)
EXTENSIONS = {
    "dense limb positions": {"dense_points": 0, "patch_px": 0},
    "wrist motion prior": {"motion": 0},
    "limited dynamics": {"dynamics": 0},
}
"""The weights that remove each."""


def chosen(clip: Recording, source: str, search: str, count: int = PAPERS_COUNT, **weights: float) -> Candidates:
    """One pose in each frame, from the `count` best candidates of the whole image."""
    candidates = best(getattr(clip, source), count)
    terms = (
        LIMB_SCALE * float(np.median(extents(best(candidates, 1).points))),
        clip.flow,
        replace(PAPER_WEIGHTS, **weights),
    )
    found = {
        "single": lambda: single_image_pose(candidates),
        "whole": lambda: whole_pose_viterbi(candidates, *terms),
        "mixing": lambda: mix_limbs(candidates, clip.skeleton, *terms),
    }[search]()
    return Candidates.of(found.points, frame=found.frame)


def final(clip: Recording, count: int = CANDIDATES, options: TrackingOptions = DEFAULTS) -> Candidates:
    """The product's poses, of the track that has most."""
    poses = track_poses(best(clip.sip, count), clip.skeleton, clip.flow, options).poses
    return poses[poses.track == np.bincount(poses.track, minlength=1).argmax()].as_candidates()


def main(split: str) -> None:
    clips = jhmdb(split)
    searches = {"": "single", " + whole-pose Viterbi": "whole", " + limb mixing": "mixing"}
    methods: dict[str, Method] = {
        source.upper() + name: partial(chosen, source=source, search=search)
        for source in ("sip", "esip")
        for name, search in searches.items()
    }
    methods["final poses"] = final
    variants = {
        f"{name}, λ3 = {TUNED_MOTION}": partial(methods[name], motion=TUNED_MOTION) for name in methods if "mix" in name
    }
    variants["final poses, limbs: whole_pose"] = partial(final, options=TrackingOptions(limbs="whole_pose"))
    points = _table("J-HMDB: components", methods | variants, clips)
    plot("components", *(_localisation(part, {name: points[name] for name in methods}, clips) for part in PARTS))

    full = partial(chosen, source="esip", search="mixing")
    removals = EXTENSIONS | {"all three": {key: 0 for weights in EXTENSIONS.values() for key in weights}}
    without = {f"without {name}": partial(full, **weights) for name, weights in removals.items()}
    _table("J-HMDB: extensions", {"ESIP + limb mixing": full, **without}, clips)

    by_count = {}
    for name in ("ESIP + whole-pose Viterbi", "ESIP + limb mixing", "final poses"):
        found = _table(f"J-HMDB: K, {name}", {f"K = {k}": partial(methods[name], count=k) for k in COUNTS}, clips)
        by_count[name] = [_correct(each, clips) for each in found.values()]
    plot("candidates", *(_against_count(part, by_count, clips[0]) for part in PARTS))


def _truth(clips: Sequence[Recording]) -> Candidates:
    return pooled([clip.truth for clip in clips])


def _correct(points: Floats, clips: Sequence[Recording]) -> Floats:
    return clips[0].correct(points, _truth(clips).points, 0.1)


def _table(title: str, methods: Mapping[str, Method], clips: Sequence[Recording]) -> dict[str, Floats]:
    """Print PCK at α = 0.1 over all labelled frames, and return each method's points for them."""
    truth, points, rows, wrists = _truth(clips), {}, [], []
    clip_of = np.repeat(np.arange(len(clips)), [len(clip.truth) for clip in clips])
    for name, method in methods.items():
        found = pooled(list(map(method, clips)))
        points[name] = take(found.points, match_nearest(found, truth))
        correct = _correct(points[name], clips)
        parts = [correct[:, clips[0].columns(part)].mean(axis=1) for part in PARTS]
        wrists.append(parts[-1])
        gain = wrists[-1] - wrists[0]
        # Frames of a clip are alike, so the standard error is taken over clips.
        spread = np.linalg.norm(np.bincount(clip_of, gain - gain.mean())) / len(gain)
        shares = (percent(each.mean()) for each in parts)
        rows.append([name, *shares, percent(np.nanmean(correct)), f"{percent(gain.mean()):+} ± {percent(spread)}"])
    print_table(title, ["method", "shoulders", "elbows", "wrists", "all 13", "wrists, against the first row"], rows)
    return points


def _localisation(part: str, points: Mapping[str, Floats], clips: Sequence[Recording]) -> Panel:
    truth, columns, lines = _truth(clips).points, clips[0].columns(part), {}
    for name, each in points.items():
        turned = either_way_round(each, truth, clips[0].skeleton.mirrored)
        lines[name] = THRESHOLDS_PX, 100 * localisation_accuracy(turned[:, columns], truth[:, columns], THRESHOLDS_PX)
    return Panel(f"{part}s", "threshold, px", "accuracy, %", lines)


def _against_count(part: str, by_count: Mapping[str, Sequence[Floats]], clip: Recording) -> Panel:
    lines = {
        name: (list(map(str, COUNTS)), [100 * each[:, clip.columns(part)].mean() for each in correct])
        for name, correct in by_count.items()
    }
    return Panel(f"{part}s", "K", "PCK, α = 0.1", lines)
