"""Accuracy of `poses` with default settings, beside other tools at their best: `python -m benchmarks.tracks`.

`--alone` leaves the other tools out. The worst moments are drawn in benchmarks/out/tracks/.
"""

import sys
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import print_table
from benchmarks.tracking import peers
from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import distances, from_dense
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.formats.video import read_frames
from testbed import cases, measures, scenes
from testbed.faults import injected
from testbed.paths import DATA, OUT

WITH_PEERS = "--alone" not in sys.argv
OURS = "pose-pipeline"
FAULT_SEEDS = range(100, 110)


def second_half(poses, truth):
    last = int(truth.frame[-1])
    return poses.between(last // 2, last + 1), truth.between(last // 2, last + 1)


def cleaning():
    def errors(poses, truth):
        scores = (track_errors(*pair) for pair in ((poses, truth), second_half(poses, truth)))
        return [figure for each in scores for figure in (each.velocity_px, 100 * each.wrong, each.mean_px)]

    for name in ("courtship", "pair-clip"):
        case = cases.animals(DATA, name)
        ours = case.poses().as_candidates()
        points, confidence = (
            cases.dense(case.truth, x) for x in measures.given_identities(case.detections, case.truth)
        )
        results = defaultdict(list, {"raw predictions": [errors(from_dense(points), case.truth)]})
        for tool, poses in peers.filters(points, confidence) if WITH_PEERS else ():
            results[tool].append(errors(poses, case.truth))
        results[OURS].append(errors(ours, case.truth))
        results[f"{OURS}, file's identities removed"].append(
            errors(case.anonymous().poses().as_candidates(), case.truth)
        )
        yield from ((name, tool, *np.min(figures, axis=0).round(2)) for tool, figures in results.items())
        draw_worst(name, case, ours)


def identities():
    def scores(poses, truth, **match):
        whole, half = (identity_scores(*pair, **match) for pair in ((poses, truth), second_half(poses, truth)))
        return len(np.unique(poses.identity)), int(whole.switches), float(whole.idf1), float(half.idf1)

    for name, case, match, distance, thresholds in (
        ("centered-pair", cases.animals(DATA, "centered-pair"), {"max_distance_px": 20}, "mean_euclidean", (40, 80)),
        ("tud-campus", cases.tud_campus(DATA), {"min_overlap": 0.5}, "iou", (0.5, 0.7, 0.85)),
    ):
        if WITH_PEERS:
            tried = (
                scores(poses, case.truth, **match) for poses in peers.trackers(case.detections, distance, thresholds)
            )
            yield name, "norfair", *max(tried, key=lambda figures: figures[2])
        ours = case.anonymous().poses().as_candidates()
        yield name, OURS, *scores(ours, case.truth, **match)
        draw_worst(name, case, ours)


def homecage():
    def scores(poses):
        right = measures.frames_named_rightly(poses, case.truth)
        return len(np.unique(poses.identity)), len(right), int((right > 705).sum())

    case = cases.animals(DATA, "homecage")
    if WITH_PEERS:
        tried = map(scores, peers.trackers(case.detections, "mean_euclidean", (100, 200, 400)))
        yield "norfair", *max(tried, key=lambda figures: (figures[1], -figures[0]))
    ours = case.poses().as_candidates()
    yield OURS, *scores(ours)
    draw_worst("homecage", case, ours)


def narrow_cases():
    """The two hardest clips again, with a little less to go on."""

    def thinned(case, seed):
        kept = np.random.default_rng(seed).random(len(case.detections)) > 0.1
        return replace(case, detections=case.detections[kept]).poses()

    def idf1(poses):
        return round(identity_scores(poses.as_candidates(), street.truth, min_overlap=0.5).idf1, 2)

    mice, street = cases.animals(DATA, "homecage"), cases.tud_campus(DATA)
    right = [
        len(measures.frames_named_rightly(thinned(mice, seed).as_candidates(), mice.truth)) for seed in range(1, 5)
    ]
    unscored = Candidates.of(street.detections.points, frame=street.detections.frame)
    colourless = track_poses(street.detections, street.skeleton, street.flow, fps=street.fps).poses
    yield "homecage, a tenth of the detections removed: frames right", right
    yield "tud-campus, the same: IDF1", [idf1(thinned(street, seed)) for seed in range(1, 5)]
    yield "tud-campus, no scores: IDF1", idf1(replace(street, detections=unscored).poses())
    yield "tud-campus, no colour: IDF1", idf1(colourless)


def repairs():
    case, counts = cases.reference(DATA, "courtship"), defaultdict(list)
    clean, half = cases.dense(case.truth), int(case.truth.frame[-1]) // 2

    def undone(poses, faulty):
        late = np.where(np.arange(len(clean))[:, None, None, None] < half, clean, faulty)
        return [measures.faults_undone(poses, clean, *each) for each in ((faulty, 20), (faulty, 10), (late, 20))]

    for seed in FAULT_SEEDS:
        faulty, _ = injected(clean, case.skeleton.mirror_pairs, (0, 2), seed)
        counts[f"{OURS}, {len(FAULT_SEEDS)} draws"].append(
            undone(replace(case, detections=from_dense(faulty)).poses().as_candidates(), faulty)
        )
        if seed == FAULT_SEEDS[0]:
            first = faulty
    tried = defaultdict(list, {OURS: next(iter(counts.values()))[:1]})
    for tool, poses in peers.filters(first, np.isfinite(first[..., 0]) * 1.0) if WITH_PEERS else ():
        tried[tool].append(undone(poses, first))
    rows = {f"{tool}, first draw": np.max(each, axis=0) for tool, each in tried.items()}
    for tool, count in (rows | {tool: np.sum(each, axis=0) for tool, each in counts.items()}).items():
        yield tool, int(count[0, 0]), *(100 * count[:, 1] / count[:, 0]).round(1)


def clean_references():
    for name in ("courtship", "pair-clip"):
        case = cases.reference(DATA, name)
        poses = case.poses().as_candidates()
        moved = (measures.moves(*pair) for pair in ((poses, case.truth), second_half(poses, case.truth)))
        yield (
            name,
            *(round(float(figure), 3) for each in moved for figure in (np.median(each), 100 * np.mean(each >= 10))),
        )


def real_motion():
    for name, scene in {
        "limb that beats throughout": scenes.beating_limb(100),
        "limb that beats for 20 frames": scenes.beating_limb(101, beats=slice(60, 80)),
        "the same, by only 5 px": scenes.beating_limb(101, amplitude_px=5, beats=slice(60, 80)),
        "leap in one frame": scenes.leap(102),
        "leap in three frames": scenes.leap(103, duration=3),
        "leap, and back 12 frames later": scenes.leap(104, back_after=12),
    }.items():
        poses = track_poses(scene.detections, scene.skeleton, scene.flow, fps=scenes.FPS).poses
        seen, true = poses.dense(len(scene.points))[:, 0, :, 0], scene.points[:, 0, :, 0]
        if scene.skeleton is scenes.PAW:
            beats = np.flatnonzero(true[:, -1] != true[:, 0])
            seen, true = seen[beats[0] : beats[-1] + 1], true[beats[0] : beats[-1] + 1]
            amplitude, lag = measures.swing_kept(seen[:, -1] - true[:, 0], true[:, -1] - true[:, 0])
            # The fastest single step is noisy, so the peak speed is that of the swing in the steps.
            speed = measures.swing_kept(np.diff(seen[:, -1]), np.diff(true[:, -1]))[0]
        else:
            amplitude = np.ptp(seen.mean(axis=1)[55:70]) / np.ptp(true[55:70, 0])
            speed, lag = measures.peak_kept(seen.mean(axis=1), true[:, 0])
        yield name, *np.round([amplitude, speed, lag], 3)


def draw_worst(name, case, poses, moments=12):
    """The labelled poses that are missed by most, some frames apart: truth in green, raw in red, ours in blue."""
    matched = track_errors(poses, case.truth).matched
    error = np.nan_to_num(np.fmax.reduce(distances(matched, case.truth.points), axis=1), nan=0)
    worst = {}
    for row in np.argsort(-error):
        if len(worst) < moments and all(
            abs(case.truth.frame[row] - frame) >= min(20, len(error) // 80) for frame in worst
        ):
            worst.setdefault(int(case.truth.frame[row]), row)
    tiles = []
    for number, frame in enumerate(read_frames(case.video)):
        if number in worst:
            image, row = cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGR), worst[number]
            raw = case.detections.between(number, number + 1).points.reshape(-1, 2)
            layers = (raw, (0, 0, 255), 2), (case.truth.points[row], (0, 220, 0), 4), (matched[row], (255, 140, 0), 6)
            for points, colour, radius in layers:
                for point in points[np.isfinite(points[:, 0])]:
                    cv2.circle(image, point.round().astype(int).tolist(), radius, colour, 1 + (radius < 3), cv2.LINE_AA)
            tile = cv2.getRectSubPix(image, (320, 320), np.nanmean(case.truth.points[row], axis=0).tolist())
            tiles.append(cv2.putText(tile, f"{number}: {error[row]:.0f} px", (6, 20), 0, 0.6, (0, 200, 255), 2))
    tiles += [0 * tiles[0]] * (-len(tiles) % 4)
    (OUT / "tracks").mkdir(parents=True, exist_ok=True)
    cv2.imwrite(
        str(OUT / "tracks" / f"{name}.png"),
        np.vstack([np.hstack(row) for row in np.split(np.array(tiles), len(tiles) // 4)]),
    )


def main():
    errors = ["velocity px", "wrong %", "mean px"]
    print_table("Cleaning", ["clip", "method", *errors, *(f"2nd half: {each}" for each in errors)], cleaning())
    print_table("Identities", ["clip", "method", "tracks", "switches", "IDF1", "2nd half: IDF1"], identities())
    print_table("Home cage", ["method", "tracks", "frames right of 10", "2nd half: of 4"], homecage())
    print_table("Narrow cases", ["case", "result"], narrow_cases())
    print_table("Injected faults", ["method", "points", "undone %", "at 10 px", "2nd half"], repairs())
    moves = ["median move px", "moved 10 px %"]
    print_table("Clean references", ["clip", *moves, *(f"2nd half: {each}" for each in moves)], clean_references())
    print_table("Real motion", ["scene", "amplitude kept", "peak speed kept", "lag, frames"], real_motion())


if __name__ == "__main__":
    main()
