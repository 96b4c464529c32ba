"""`model: person` with default settings, beside MediaPipe with the same weights.

    python -m benchmarks.people [jhmdb] [jhmdb-train] [confidence] [changed] [crossing] [elbow] [nobody] [speed]

Videos go through `run`. Settings are chosen on `jhmdb-train`, which is run only when it is named.
"""

import subprocess
import sys
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import command, new_study, peer_python, print_table
from benchmarks.detectors import stored_tracks
from benchmarks.speed.cost import command_cost, cost_of
from pose_pipeline import connect
from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.keypoints import either_way_round, within
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import PERSON, DetectorOptions
from pose_pipeline.detectors.person.anatomy import SKELETON
from pose_pipeline.formats.video import read_frames, read_image
from pose_pipeline.formats.video.writing import write_video
from testbed.paths import OUT
from testbed.people import LIMBS, PEOPLE, WEIGHTS, best_track, elbow_while_eating, limbs_in

HERE = OUT / "people"
SETTINGS = {"detector": {"model": PERSON, "weights": str(WEIGHTS)}}
OTHER_SIDE = np.arange(len(LIMBS)) ^ 1
SPEED_FRAMES = 3600
CHANGES = {
    "as filmed": ([[1, 0, 0], [0, 1, 0]], (320, 240)),
    "turned on its side": ([[0, -1, 239], [1, 0, 0]], (240, 320)),
    "upside down": ([[-1, 0, 319], [0, -1, 239]], (320, 240)),
    "in a picture three times as wide and high": ([[1, 0, 500], [0, 1, 100]], (960, 720)),
    "at half the resolution": ([[0.5, 0, 0], [0, 0.5, 0]], (160, 120)),
}
"""Each is an affine map of a 320 × 240 clip, and the size of the new picture."""


def finished_study(name, videos, **settings):
    study = new_study(f"person-{name}", {video.name: video for video in videos}, SETTINGS | settings)
    command("run", "--study", study)
    return study


def accuracy(videos, tracks_of):
    """Score each clip's best track, since only one of its people is labelled. `tracks_of` gives a video's tracks."""
    scores = []
    for video in videos:
        _, truth, tolerance_px = limbs_in(video.with_suffix(".labels.csv"))
        track = best_track(tracks_of(video), truth, tolerance_px)
        right = (within(each, truth, tolerance_px) for each in (track, either_way_round(track, truth, OTHER_SIDE)))
        scores.append([*(each.mean(axis=1) for each in right), np.isfinite(track).any(axis=(1, 2))])
    return (100 * np.hstack(scores).mean(axis=1)).round(1).tolist()


def mediapipe_tracks(video):
    """MediaPipe's stored predictions, with its smoothing off."""
    file = PEOPLE / "jhmdb/mediapipe" / video.parent.name / f"{video.stem}.mediapipe.csv"
    tracks = np.full((sum(1 for _ in read_frames(video)), 1, len(LIMBS), 2), np.nan)
    if len(file.read_text().splitlines()) > 1:
        poses, points, _ = limbs_in(file)
        tracks[poses.frame, 0] = points
    return tracks


def jhmdb(split):
    videos = sorted((PEOPLE / "jhmdb" / split).glob("*.avi"))
    study = finished_study(split, videos)
    yield "method", "PCK", "PCK, sides either way round", "% of frames with the person"
    yield "MediaPipe", *accuracy(videos, mediapipe_tracks)
    yield "pose-pipeline", *accuracy(videos, lambda video: stored_tracks(study, video.name, LIMBS))


def changed():
    """Every fifth training clip, after changes that leave the truth known."""
    videos = sorted((PEOPLE / "jhmdb/train").glob("*.avi"))[::5]
    yield "clips", "PCK", "PCK, sides either way round", "% of frames with the person"
    for name, (change, size) in CHANGES.items():
        matrix = np.array(change, float)
        for video in videos:
            images = (cv2.warpAffine(frame.rgb(), matrix, size) for frame in read_frames(video))
            write_video(HERE / f"{video.stem}.mp4", images, 30)
        study = finished_study("changed", [HERE / f"{video.stem}.mp4" for video in videos])
        yield name, *accuracy(videos, partial(tracks_before, study, matrix))


def tracks_before(study, matrix, video):
    return (stored_tracks(study, f"{video.stem}.mp4", LIMBS) - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T


def confidence():
    """How often a point of the best candidate is right, by its confidence, in the study that `jhmdb` leaves."""
    stated, right = [], []
    with connect(OUT / "studies/person-test") as tables:
        query = """SELECT frame, keypoint, x, y, confidence FROM detections JOIN clips USING (clip)
                   WHERE path = ? AND candidate = 0 AND keypoint IN ?"""
        for video in sorted((PEOPLE / "jhmdb/test").glob("*.avi")):
            _, truth, tolerance_px = limbs_in(video.with_suffix(".labels.csv"))
            for frame, keypoint, x, y, belief in tables.execute(query, [video.name, LIMBS]).fetchall():
                stated.append(belief)
                right.append(np.hypot(*(truth[frame, LIMBS.index(keypoint)] - (x, y))) <= tolerance_px[frame])
    yield "confidence", "points", "% right"
    for low, high in pairwise((0, 0.5, 0.8, 0.9, 1)):
        chosen = np.array(right)[(np.array(stated) > low) & (np.array(stated) <= high)]
        yield f"{low} to {high}", len(chosen), round(100 * float(chosen.mean()))


def crossing():
    folder = PEOPLE / "posetrack-crossing"
    tracks = stored_tracks(finished_study("crossing", [folder / "frames"], video={"fps": 25}), "frames", LIMBS)
    labels, points, _ = limbs_in(folder / "labels.csv")
    found, truth = from_dense(tracks), Candidates.of(points, frame=labels.frame, identity=labels.identity)
    scores = identity_scores(found, truth)
    yield "tracks", "switches", "IDF1 within 20 px", "% of points within 20 px"
    yield tracks.shape[1], scores.switches, scores.idf1, 100 * (1 - track_errors(found, truth).wrong)


def elbow():
    tracks = stored_tracks(finished_study("elbow", [PEOPLE / "unlabelled/eat.mkv"]), "eat.mkv", SKELETON.keypoints)
    angles = elbow_while_eating(tracks[:, 0])
    yield "tracks", "least inner angle of the elbow, degrees", "greatest"
    yield tracks.shape[1], float(angles.min()), float(angles.max())


def mediapipe(*files):
    """The command that runs MediaPipe on a video or on images, and saves which of them have a person."""
    runner = Path(__file__).with_name("detector_peers") / "with_mediapipe.py"
    return [peer_python("mediapipe", ["mediapipe==0.10.21"]), "-P", runner, HERE / "found.npy", *files]


def nobody():
    images = sorted(file for file in (PEOPLE / "no-people").rglob("*") if file.suffix in (".jpg", ".png"))
    detector = load_model(PERSON, DetectorOptions(weights=WEIGHTS))
    found = list(map_ahead(lambda file: len(detector.detect(read_image(file))) > 0, images, cores()))
    subprocess.run(mediapipe(*images), check=True, capture_output=True)
    yield "method", "images", "with a person"
    yield "MediaPipe", len(images), int(np.load(HERE / "found.npy").sum())
    yield "pose-pipeline", len(images), sum(found)


def speed():
    """Two minutes of one person at 640 × 480: a signing clip, played forwards and backwards."""
    images, video = [frame.rgb() for frame in read_frames(PEOPLE / "unlabelled/book.mkv")], HERE / "signing.mp4"
    write_video(video, islice(cycle(images + images[::-1]), SPEED_FRAMES), 30)
    finished_study("warm", [PEOPLE / "unlabelled/eat.mkv"])  # The first run on a computer compiles the kernels.
    ours = command_cost("run", "--study", new_study("person-speed", {video.name: video}, SETTINGS))
    yield "whole command, on two cores", "frames/s", "peak MB"
    for name, cost in (("MediaPipe", cost_of(*mediapipe(video))), ("pose-pipeline", ours)):
        yield name, SPEED_FRAMES / cost.seconds, round(cost.peak_mb)


CASES = {"jhmdb": partial(jhmdb, "test")} | {
    case.__name__: case for case in (confidence, changed, crossing, elbow, nobody, speed)
}

if __name__ == "__main__":
    HERE.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or CASES:
        header, *rows = (CASES | {"jhmdb-train": partial(jhmdb, "train")})[name]()
        print_table(name, header, rows)
