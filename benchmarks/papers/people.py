"""The labelled people, with the released part models' candidates."""

from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path

from benchmarks.papers.cache import cached, numbered
from benchmarks.papers.recording import Recording
from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from testbed.paths import DATA

PEOPLE = DATA / "people"
MOST_CANDIDATES = 900
TRAINING_STRIDE = 3
"""Tuning uses every third of J-HMDB's training clips."""


@cache
def jhmdb(split: str) -> list[Recording]:
    videos = sorted((PEOPLE / "jhmdb" / split).glob("*.avi"))[:: TRAINING_STRIDE if split == "train" else 1]
    return [_clip(f"jhmdb-{split}/{video.stem}", video, video.with_suffix(".labels.csv")) for video in videos]


def posetrack() -> Recording:
    return _clip("posetrack", PEOPLE / "posetrack-crossing/frames", PEOPLE / "posetrack-crossing/labels.csv")


def buffy(split: str) -> Recording:
    detector = load_model(DATA / "models/BUFFY_model.mat", DetectorOptions(candidates=300))
    labelled = read_labelled_set(PEOPLE / "buffy" / f"{split}.json")
    images = labelled.images[:: TRAINING_STRIDE if split == "train" else 1]
    found = cached(f"buffy-{split}", lambda: {"sip": numbered(detector.detect(image.load()) for image in images)})
    truth = numbered(Candidates.of(image.poses) for image in images)
    return Recording("buffy", detector.skeleton, _reordered(truth, labelled.skeleton, detector.skeleton), **found)


def _clip(name: str, video: Path, labels: Path) -> Recording:
    detector = load_model(DATA / "models/PARSE_model.mat", DetectorOptions(candidates=MOST_CANDIDATES))
    frames = list(read_frames(video))
    flow = optical_flow(frame.grey() for frame in frames)

    def detect() -> dict[str, Candidates]:
        sip, esip = [], []
        surveys = (detector.survey(frame.rgb()) for frame in frames)
        for t, (now, following) in enumerate(pairwise(chain(surveys, [None]))):
            sip.append(detector.candidates(now))
            esip.append(detector.candidates(now, following, partial(flow.sample, t)) if following else sip[-1])
        return {"sip": numbered(sip), "esip": numbered(esip)}

    labelled = read_poses(labels)
    truth = _reordered(labelled.candidates, labelled.skeleton, detector.skeleton)
    return Recording(name, detector.skeleton, truth, **cached(name, detect), flow=flow, other_labels=True)


def _reordered(truth: Candidates, given: Skeleton, wanted: Skeleton) -> Candidates:
    # J-HMDB has the face where the model has the top of the head. It counts for boxes, and never as a keypoint.
    names = ["head" if name == "face" else name for name in given.keypoints]
    order = [names.index(name) for name in wanted.keypoints]
    return replace(truth, **{each: getattr(truth, each)[:, order] for each in ("points", "confidence", "pinned")})
