"""Speed of the tracking algorithms on one core, beside their peers: `python -m benchmarks.algorithms`."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, print_table, seconds
from benchmarks.tracking import cases
from benchmarks.tracking.peers import run_peer
from pose_pipeline.algorithms.footage import Footage, measure_scales
from pose_pipeline.algorithms.limb_mixing import mix_limbs
from pose_pipeline.algorithms.limbs import choose_limbs
from pose_pipeline.algorithms.pose_nms import pose_nms
from pose_pipeline.algorithms.subjects import find_subjects
from pose_pipeline.algorithms.tracking import DEFAULTS, final_poses, track_poses
from pose_pipeline.algorithms.tracks import Limbs, Trajectories
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

REPEATS = 4
"""The best counts, which leaves out compilation."""


def wandering(frames, subjects, keypoints, each):
    """Candidates around subjects of about 100 px that wander apart from each other, and a chain as their skeleton."""
    rng = np.random.default_rng(0)
    path = gaussian_filter1d(rng.normal(0, 300, (frames, subjects, 1, 1, 2)), 40, axis=0)
    poses = path + 300 * (1 + np.arange(subjects))[:, None, None, None] + rng.uniform(-35, 35, (keypoints, 2))
    points = (poses + rng.normal(0, 3, (frames, subjects, each, keypoints, 2))).reshape(-1, keypoints, 2)
    found = Candidates.of(
        points, frame=np.arange(frames).repeat(subjects * each), score=rng.uniform(0.5, 1, len(points))
    )
    return found, Skeleton(tuple(map(str, range(keypoints))), tuple((k, k + 1) for k in range(keypoints - 1)))


def synthetic():
    found, _ = wandering(5000, 2, 13, 10)
    yield (
        "Pose-NMS, 2 subjects, 13 keypoints, 20 candidates",
        5000 / seconds(lambda: pose_nms(found, 25), REPEATS),
        "frames/s",
    )
    many, skeleton = wandering(100, 1, 8, 300)
    flow = FlowFields.from_pixels(np.random.default_rng(0).normal(0, 2, (99, 60, 80, 2)), cell_px=8)
    yield (
        "limb mixing, 100 frames, 300 candidates, 7 limbs",
        seconds(lambda: mix_limbs(many, skeleton, 15, flow), REPEATS),
        "s",
    )
    for frames, subjects, keypoints in ((2000, 2, 13), (20000, 2, 13), (2000, 10, 13), (2000, 2, 68)):
        given = wandering(frames, subjects, keypoints, 1)
        rate = frames / seconds(lambda given=given: track_poses(*given), 2)
        yield f"all steps, {frames} frames, {subjects} subjects, {keypoints} keypoints", round(rate), "frames/s"


def beside_peers():
    case = cases.animals(DATA, "centered-pair").anonymous()
    found, frames = case.detections, int(case.detections.frame[-1]) + 1
    footage = Footage.of(found, case.skeleton, case.flow, np.arange(frames) / case.fps)
    scales = measure_scales(footage)

    def identify():
        return Trajectories.concatenate(list(find_subjects(footage, scales, DEFAULTS, []).trajectories()))

    def finish():
        limbs = Limbs.concatenate(list(choose_limbs(footage, trajectories.between, scales, DEFAULTS)))
        return list(final_poses(footage, limbs.detections.between, scales, DEFAULTS))

    trajectories = identify()
    arrays = {"frame": found.frame, "points": found.points, "confidence": found.confidence}
    tried = (
        run_peer("norfair", arrays, again=True, distance=distance, threshold=threshold, delay=0, patience=15)
        for distance, threshold in (("mean_euclidean", 40), ("euclidean", 200))
    )
    norfair = min(tried, key=lambda result: result["seconds"])
    one = trajectories[trajectories.track == 0]
    anipose = run_peer(
        "anipose", {"points": one.points[:, :4], "confidence": one.confidence[:, :4]}, True, n_back=5, threshold=25
    )
    for what, work, amount, peer, peer_rate, unit in (
        (
            "Pose-NMS",
            lambda: pose_nms(found, 0.12 * scales.size_px, flow=case.flow),
            frames,
            "norfair",
            frames / norfair["seconds"],
            "frames/s",
        ),
        ("Pose-NMS and identities", identify, frames, "norfair", frames / norfair["seconds"], "frames/s"),
        (
            "proposals, mixing and smoothing",
            finish,
            trajectories.confidence.size,
            "Anipose",
            4 * len(one) / anipose["seconds"],
            "keypoint-frames/s",
        ),
    ):
        rate = amount / seconds(work, REPEATS)
        yield what, round(rate), peer, round(float(peer_rate)), unit, round(float(rate / peer_rate), 1)


def main():
    with threadpool_limits(1):
        print_table("Synthetic candidates", ["what", "figure", "unit"], synthetic())
        print_table("Two flies of 24 keypoints", ["what", "ours", "peer", "its", "unit", "ratio"], beside_peers())


if __name__ == "__main__":
    main()
