"""The algorithms alone, on one core, with compilation left out."""

from functools import partial
from itertools import pairwise

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from benchmarks.common import print_table, seconds
from benchmarks.part_model import STILLS
from benchmarks.speed.goals import Figure, amount, at_least, at_most
from benchmarks.tracking.peers import run_peer
from pose_pipeline import Candidates, FlowFields, Skeleton
from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import measure_scales
from pose_pipeline.algorithms.clip.tracks import Limbs, Trajectories
from pose_pipeline.algorithms.identity.subjects import find_subjects
from pose_pipeline.algorithms.limb_mixing import choose_limbs, mix_limbs
from pose_pipeline.algorithms.pose_nms import pose_nms
from pose_pipeline.algorithms.smoothing import final_poses
from pose_pipeline.algorithms.tracking import DEFAULTS, track_poses
from pose_pipeline.core.threads import libraries_limited_to
from pose_pipeline.detectors.hog import released
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.formats.video import read_image
from testbed import cases
from testbed.paths import DATA

REPEATS = 5
"""The best counts, for us and for the peers."""


@libraries_limited_to(1)
def parts() -> list[Figure]:
    buffy = STILLS[0]
    images = [read_image(path) for path in sorted(buffy.folder.glob("e5/*.jpg"))[::10]]
    detector = released.load(buffy.released_model, DetectorOptions(candidates=300))
    windows, filters = np.ones((24_000, 800), np.float32), np.ones((800, 108), np.float32)
    floor = seconds(lambda: windows @ filters, REPEATS)

    def with_esip(image: np.ndarray) -> None:
        survey = detector.survey(image)  # In a video, each frame's survey also serves the frame before.
        detector.candidates(survey, survey)

    figures, beside = [], f"the filters' matrix product: {amount(floor, 's')}"
    for what, detect, goal in (("best pose", detector.subjects, 3), ("300 candidates with ESIP", with_esip, 5)):
        mean = np.mean([seconds(partial(detect, image), 2) for image in images])
        figures.append(at_most(f"HOG part model, Buffy frame: {what}", amount(mean, "s"), beside, mean / floor, goal))
    return figures


@libraries_limited_to(1)
def tracking() -> list[Figure]:
    case = cases.animals(DATA, "centered-pair").anonymous()
    found, frames = case.detections, int(case.detections.frame[-1]) + 1
    footage = ClipInputs.of(found, case.skeleton, case.flow, np.arange(frames) / case.fps)
    scales = measure_scales(footage)

    def merge():
        return pose_nms(found, 0.12 * scales.size_px, flow=case.flow)

    def identify():
        return Trajectories.concatenate(list(find_subjects(footage, scales, DEFAULTS, []).trajectories()))

    def finish():
        limbs = Limbs.concatenate(list(choose_limbs(footage, trajectories.between, scales, DEFAULTS)))
        return list(final_poses(footage, limbs.detections.between, scales, DEFAULTS))

    def beside(what, work, count, unit, peer, peer_rate, goal):
        rate = count / seconds(work, REPEATS)
        figure = amount(rate, unit), f"{peer}: {amount(peer_rate, unit)}", rate / peer_rate
        return at_least(what, *figure, goal) if goal else Figure(what, *figure[:2], amount(figure[2], "×"))

    trajectories = identify()
    norfair, anipose = frames / _norfair_seconds(found), _anipose_rate(trajectories[trajectories.track == 0])
    points = trajectories.confidence.size
    return [
        beside("Pose-NMS, two flies of 24 keypoints", merge, frames, "frames/s", "norfair", norfair, 10),
        beside("the same, with the search for identities", identify, frames, "frames/s", "norfair", norfair, None),
        *_synthetic(),
        beside("proposals, mixing and smoothing", finish, points, "points/s", "Anipose's Viterbi filter", anipose, 50),
    ]


@libraries_limited_to(1)
def arrays() -> None:
    rows = []
    for frames, subjects, keypoints in ((60, 2, 13), (2000, 2, 13), (108_000, 2, 13), (2000, 10, 13), (2000, 2, 68)):
        track = partial(track_poses, *_wandering(frames, subjects, keypoints, 1))
        rows.append((f"{frames:,}", subjects, keypoints, amount(frames / seconds(track, 2), "frames/s")))
    print_table("`track_poses` on one core", ("frames", "subjects", "keypoints", "speed"), rows)


def _norfair_seconds(found: Candidates) -> float:
    """With the quicker of its two distances for keypoints."""
    arrays = {"frame": found.frame, "points": found.points, "confidence": found.confidence}
    return min(
        run_peer("norfair", arrays, True, distance=distance, threshold=threshold, delay=0, patience=15)["seconds"]
        for distance, threshold in (("mean_euclidean", 40), ("euclidean", 200)) * 2
    )


def _anipose_rate(one: Trajectories, keypoints: int = 4) -> float:
    arrays = {"points": one.points[:, :keypoints], "confidence": one.confidence[:, :keypoints]}
    quickest = min(run_peer("anipose", arrays, True, n_back=5, threshold=25)["seconds"] for _ in range(2))
    return keypoints * len(one) / quickest


def _synthetic() -> list[Figure]:
    found, _ = _wandering(5000, 2, 13, 10)
    rate = 5000 / seconds(lambda: pose_nms(found, 25), REPEATS)
    many, skeleton = _wandering(100, 1, 8, 300)
    flow = FlowFields.from_pixels(np.random.default_rng(0).normal(0, 2, (99, 60, 80, 2)), cell_px=8)
    mixing = seconds(lambda: mix_limbs(many, skeleton, 15, flow), REPEATS)
    joints = np.random.default_rng(0).normal(size=(7, 100, 10, 300)).astype(np.float32)
    floor = seconds(lambda: [_bare_recursion(limb) for limb in joints], REPEATS)
    beside = f"a bare Numba loop: {amount(floor, 's')}"
    return [
        at_least("Pose-NMS, 20 candidates of 13 keypoints a frame", "", "", rate, 10_000, "frames/s"),
        at_most("limb mixing, 100 frames × 300 candidates × 7 limbs", "", beside, mixing, 0.1, "s"),
    ]


@njit(fastmath=True)
def _bare_recursion(points: np.ndarray) -> np.ndarray:
    """The least summed squared steps through (frames, coordinates of 5 points, candidates), and nothing else."""
    count = points.shape[2]
    best, cost = np.zeros(count, np.float32), np.empty(count, np.float32)
    for t in range(1, len(points)):
        reached = np.full_like(best, 1e30)
        for source in range(count):
            cost[:] = best[source]
            for axis in range(points.shape[1]):
                start, ends = points[t - 1, axis, source], points[t, axis]
                for target in range(count):
                    cost[target] += (ends[target] - start) * (ends[target] - start)
            for target in range(count):
                reached[target] = min(reached[target], cost[target])
        best = reached
    return best


def _wandering(frames: int, subjects: int, keypoints: int, each: int) -> tuple[Candidates, Skeleton]:
    """Candidates around subjects of about 100 px that wander apart from each other, and a chain as their skeleton."""
    rng = np.random.default_rng(0)
    path = gaussian_filter1d(rng.normal(0, 300, (frames, subjects, 1, 1, 2)), 40, axis=0)
    poses = path + 300 * (1 + np.arange(subjects))[:, None, None, None] + rng.uniform(-35, 35, (keypoints, 2))
    points = (poses + rng.normal(0, 3, (frames, subjects, each, keypoints, 2))).reshape(-1, keypoints, 2)
    frame, score = np.arange(frames).repeat(subjects * each), rng.uniform(0.5, 1, len(points))
    chain = Skeleton(tuple(map(str, range(keypoints))), tuple(pairwise(range(keypoints))))
    return Candidates.of(points, frame=frame, score=score), chain
