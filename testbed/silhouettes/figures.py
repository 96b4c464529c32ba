"""What a study with `model: silhouette` and no other setting makes of each recording."""

from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from pose_pipeline import connect, load_poses
from pose_pipeline.algorithms.accuracy.detection import match_nearest
from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import distances, from_dense, take
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.engine.update import update_clip
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import write_video
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from testbed.measures import frames_named_rightly
from testbed.paths import DATA
from testbed.silhouettes.rendered import FPS

ANIMALS = DATA / "animals"
OPEN_FIELD = ANIMALS / "mouse-openfield"
FLIES = {
    "courtship": ("flies-pair-courtship", "fly_clip.mp4", "demo-flies13-preds.slp"),
    "pair clip": ("flies-pair-clip", "clip.mp4", "clip.slp"),
}
AGREEMENT_PX = 15
"""The four networks agree on a point if no two are farther apart than this."""


def tracked(study: Path, recording: Path | None = None, settings: str = "", model: object = "silhouette") -> np.ndarray:
    """Run a study of one recording in this process, and return its (frames, tracks, 3, 2) poses."""
    (study / "recordings").mkdir(parents=True, exist_ok=True)
    if recording:
        (study / "recordings" / recording.name).symlink_to(recording.resolve())
    (study / "pose.yaml").write_text(f"detector: {{model: {model}}}\nvideo: {{fps: 30}}\n{settings}")
    opened = Study(study)
    (clip,) = opened.all_clips
    for outcome in update_clip(STAGES, opened, clip.key):
        if outcome.error:
            raise outcome.error
    return load_poses(study, clip.path).position.transpose("time", "individuals", "keypoints", "space").values


def open_field_stills(study: Path) -> dict:
    """The stills are far apart in time, so each is judged by its best candidate, and not by a track through them."""
    tracked(study, OPEN_FIELD / "labeled-data" / "m4s1")
    truth = np.array([image.poses[0, [0, 3]] for image in read_labelled_set(OPEN_FIELD).images])
    found = np.full(truth.shape, np.inf)
    for frame, keypoint, *place in _rows(study, "SELECT frame, keypoint, x, y FROM detections WHERE candidate = 0"):
        if keypoint != "centre":
            found[frame, int(keypoint == "tail_base")] = place
    errors, turned = distances(found, truth), distances(found[:, ::-1], truth)
    return {
        "snout px": np.median(errors[:, 0]),
        "tail base px": np.median(errors[:, 1]),
        "backwards": int((turned.sum(axis=1) <= errors.sum(axis=1)).sum()),
    }


def open_field_video(study: Path) -> dict:
    poses = tracked(study, OPEN_FIELD / "videos" / "m3v1mp4.mp4")
    files = sorted((OPEN_FIELD / "predictions").iterdir())
    networks = np.array([read_poses(file).candidates.points[:, [0, 3]] for file in files])
    agreed = distances(networks[:, None], networks).max(axis=(0, 1)) <= AGREEMENT_PX
    theirs, ours = np.median(networks, axis=0), poses[:, 0, [0, 2]]
    filtered = median_filter(theirs, (5, 1, 1), mode="nearest")  # This is DeepLabCut's default filter.
    steps = agreed.all(axis=1)[1:] & agreed.all(axis=1)[:-1]
    counted = np.zeros(len(poses))
    for frame, step_px in _rows(study, "SELECT frame, step_px FROM centres WHERE step_px IS NOT NULL"):
        counted[frame] += step_px
    return {
        "tracks": poses.shape[1],
        "% within 10 px": 100 * (distances(ours, theirs)[agreed] <= 10).mean(),
        "% of their raw distance": 100 * counted[1:][steps].sum() / _steps(theirs)[steps].sum(),
        "% of their filtered distance": 100 * counted[1:][steps].sum() / _steps(filtered)[steps].sum(),
    }


def flies(study: Path, name: str) -> dict:
    folder, video, reference = FLIES[name]
    poses = tracked(study, ANIMALS / folder / video)
    labels = read_poses(ANIMALS / folder / reference).candidates
    truth = np.full((len(poses), 2, 3, 2), np.nan)
    truth[labels.frame, labels.identity] = labels.points[:, :3]
    length = np.nanmedian(distances(truth[:, :, 0], truth[:, :, 2]))
    found, truth = from_dense(poses), from_dense(truth)
    heads = distances(track_errors(found, truth).matched, truth.points)[:, 0]
    return {
        "tracks": poses.shape[1],
        "switches": identity_scores(found, truth, max_distance_px=length / 2).switches,
        "% of heads within 0.2 lengths": 100 * (heads <= 0.2 * length)[np.isfinite(truth.points[:, 0, 0])].mean(),
    }


def zebrafish(study: Path) -> dict:
    poses = tracked(study, ANIMALS / "zebrafish-group" / "video.mp4")
    return {"tracks": poses.shape[1], "% of frames with a pose": 100 * np.isfinite(poses[:, :, 1, 0]).mean()}


def home_cage(study: Path, model: object = "silhouette") -> dict:
    poses = tracked(study, ANIMALS / "mice-pair-homecage" / "mice.mp4", model=model)
    file = read_poses(ANIMALS / "mice-pair-homecage" / "human_labels.slp")
    labels = np.full((len(poses), 2, 3, 2), np.nan)
    same_parts = [file.skeleton.keypoints.index(name) for name in ("nose", "trunk", "tail_base")]
    labels[file.candidates.frame, file.candidates.identity] = file.candidates.points[:, same_parts]
    found, truth = from_dense(poses), from_dense(labels)
    nearest = take(found.points, match_nearest(found, truth))
    errors, turned = distances(nearest, truth.points), distances(nearest[:, ::-1], truth.points)
    return {
        "tracks": poses.shape[1],
        "length px": np.nanmedian(distances(truth.points[:, 0], truth.points[:, 2])),
        "nose px": np.nanmedian(errors[:, 0]),
        "tail base px": np.nanmedian(errors[:, 2]),
        "missed of 20": int(np.isnan(nearest[:, 1, 0]).sum()),
        "backwards": int((np.nansum(turned, axis=1) < np.nansum(errors, axis=1)).sum()),
        "frames of 10 with both identities right": len(frames_named_rightly(found, truth)),
    }


def rendered(study: Path, rig) -> dict:
    (study / "recordings").mkdir(parents=True, exist_ok=True)
    write_video(study / "recordings" / "rig.mp4", rig.images(), FPS, crf=23)
    found, truth = from_dense(poses := tracked(study)), from_dense(rig.truth)
    ((distance,),) = _rows(study, "SELECT sum(distance_px) FROM track_metrics")
    noses = distances(take(found.points, match_nearest(found, truth)), truth.points)[:, 0]
    return {
        "tracks": poses.shape[1],
        "switches": identity_scores(found, truth, max_distance_px=12).switches,
        "% of the true distance": 100 * distance / np.nansum(_steps(rig.truth[:, :, 1:2])),
        "% of noses within 10 px": 100 * (noses <= 10).mean(),
    }


def _steps(points):
    return lengths(np.diff(points.mean(axis=-2), axis=0))


def _rows(study, query):
    with connect(study) as connection:
        return connection.sql(query).fetchall()
