"""How far our speeds, path lengths and pair distances are from `movement`'s, given the same points."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pose_pipeline import connect
from testbed.given import given_study

CLIPS = {
    "flies-pair-courtship/predictions.slp": 25,
    "mice-pair-homecage/mice.tracked.slp": 47,
    "mouse-openfield/predictions/openfield_dlc_inference_example.csv": 30,
}


def differences(file: Path, fps: float, folder: Path) -> Iterator[tuple[str, int, float]]:
    """Each quantity, how many values were compared, and the largest difference as a share of `movement`'s value.

    Compared are the values for which the definitions agree: `movement` steps across a gap, and its mean of the
    keypoints jumps when one is missing. Values under a hundredth of the mean count as that large.
    """
    from movement import kinematics
    from movement.io import load_poses

    load = load_poses.from_sleap_file if file.suffix == ".slp" else load_poses.from_dlc_file
    position = load(file, fps=fps).position.transpose("individuals", "time", "keypoints", "space").astype(float)
    tracks, keypoints = position.individuals.values.tolist(), position.keypoints.values.tolist()
    points = dict(zip(tracks, position.values, strict=True))
    given_study(folder, {"clip.mp4": points}, time_s=position.time.values, keypoints=keypoints)
    centre = position.mean("keypoints", skipna=False)

    def path_length(of):
        return kinematics.compute_path_length(of, nan_warn_threshold=1).where(of.notnull().all(["time", "space"]))

    theirs = {
        "keypoint speed": (
            kinematics.compute_speed(position),
            "track, frame, keypoint, speed_px_s FROM keypoint_kinematics",
        ),
        "centre speed": (kinematics.compute_speed(centre), "track, frame, speed_px_s FROM kinematics"),
        "keypoint path length": (path_length(position), "track, keypoint, distance_px FROM keypoint_metrics"),
        "centre path length": (path_length(centre), "track, distance_px FROM track_metrics"),
    }
    if len(tracks) == 2:
        apart = kinematics.compute_pairwise_distances(centre, "individuals", {tracks[0]: tracks[1]})
        theirs["pair distance"] = apart.squeeze(), "DISTINCT frame, distance_px FROM pairs"
    with connect(folder) as connection:
        for name, (expected, query) in theirs.items():
            ours = np.full(expected.shape, np.nan)
            for *cell, value in connection.sql(f"SELECT {query}").fetchall():
                labels = ({"individuals": tracks, "keypoints": keypoints}.get(axis) for axis in expected.dims)
                ours[tuple(names.index(at) if names else at for names, at in zip(labels, cell, strict=True))] = value
            # `movement` also gives a missing point a speed, from its neighbours.
            same = np.isfinite(expected.values)
            if "speed" in name:
                same &= (position if "keypoint" in name else centre).notnull().all("space").values
            if same.any():
                size = np.maximum(expected.values[same], expected.values[same].mean() / 100)
                yield name, int(same.sum()), float(np.max(np.abs(ours - expected.values)[same] / size))
