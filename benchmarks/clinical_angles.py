"""The clinical angles against motion capture that is seen from several directions, and against people's labels."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from pose_pipeline import connect
from pose_pipeline.algorithms.numerics.geometry import known_mean
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.report.joint_curves import MOVEMENTS
from testbed.gait import RATE, SIDES, Walk, read_walks
from testbed.given import given_study
from testbed.paths import DATA

TURNS_DEG = (0, 10, 20, 30, 45, 60, 90)


def angles_of(walk: Walk, turn_deg: float) -> dict[str, np.ndarray]:
    """The rows of `clinical_angles` from the four cameras that are this far from a side view."""
    turns = (turn_deg, -turn_deg, 180 + turn_deg, 180 - turn_deg)
    tracks = {str(number): walk.seen(turn) for number, turn in enumerate(turns)}
    with tempfile.TemporaryDirectory() as folder:
        study = given_study(Path(folder), {"walk.mp4": tracks}, fps=RATE, keypoints=tuple(walk.joints))
        with connect(study) as connection:
            rows = connection.sql("FROM clinical_angles").to_arrow_table()
    columns = {name: rows[name].to_numpy() for name in rows.column_names}
    columns["truth"], columns["laboratory"] = np.full((2, len(rows)), np.nan)
    for side, movement in set(zip(columns["side"], columns["movement"], strict=True)):
        own = (columns["side"] == side) & (columns["movement"] == movement)
        columns["truth"][own] = walk.true_angle(side, movement)[columns["frame"][own]]
        if (side, movement) in walk.laboratory:
            columns["laboratory"][own] = walk.laboratory[side, movement][columns["frame"][own]]
    return columns


def motion_capture() -> None:
    by_turn, against_laboratory = [], []
    for name, walk in read_walks(DATA).items():
        for turn in TURNS_DEG:
            rows = angles_of(walk, turn)
            given, error = np.isfinite(rows["angle_deg"]), np.abs(rows["projected_deg"] - rows["truth"])
            means = [error[given & (rows["movement"] == movement)] for movement in MOVEMENTS]
            by_turn.append(
                [name, turn, round(np.median(rows["off_side_deg"])), f"{given.mean():.0%}"]
                + [f"{each.mean():.1f}" if len(each) else "" for each in means]
                + [
                    f"{error[given].max():.1f}" if given.any() else "",
                    f"{known_mean(error, axis=0):.1f}".replace("nan", ""),
                ]
            )
            for movement in MOVEMENTS if turn == 0 else ():
                own = given & (rows["movement"] == movement) & np.isfinite(rows["laboratory"])
                if own.any():
                    ours, theirs = rows["angle_deg"][own], rows["laboratory"][own]
                    figures = np.mean(ours - theirs), np.std(ours - theirs), np.corrcoef(ours, theirs)[0, 1]
                    against_laboratory.append([name, movement, *(round(float(each), 2) for each in figures)])
    header = ["walk", "degrees off", "estimated", "given", *MOVEMENTS, "worst", "mean of all `projected_deg`"]
    print_table("Mean error in degrees, against the same joints in three dimensions", header, by_turn)
    header = ["walk", "movement", "offset", "standard deviation", "correlation"]
    print_table("From the side, against the laboratory's own model", header, against_laboratory)


def jhmdb_study(folder: Path, split: str) -> Path:
    """A clip for each of J-HMDB's, with MediaPipe's untracked poses as one track and the labels as another."""
    people, clips = DATA / "people/jhmdb", {}
    joints = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    keypoints = ("nose", *(f"{side}_{joint}" for side in SIDES for joint in joints))
    for labels in sorted((people / split).glob("*.labels.csv")):
        predicted = people / "mediapipe" / split / labels.name.replace("labels", "mediapipe")
        files = {"labels": read_poses(labels), "mediapipe": read_poses(predicted)}
        shape = max(file.candidates.frame.max(initial=0) for file in files.values()) + 1, len(keypoints), 2
        tracks = clips[labels.name.replace("labels.csv", "mp4")] = {name: np.full(shape, np.nan) for name in files}
        for name, file in files.items():
            for own, keypoint in enumerate(file.skeleton.keypoints):
                if keypoint in keypoints:
                    tracks[name][file.candidates.frame, keypoints.index(keypoint)] = file.candidates.points[:, own]
        if not len(files["mediapipe"].candidates):
            del tracks["mediapipe"]
    return given_study(folder, clips, keypoints=keypoints, fps=30)


def real_poses() -> None:
    query = """
        SELECT movement, count(DISTINCT clip), count(*), round(median(abs(found.angle_deg - labelled.angle_deg)), 1),
            round(quantile_cont(abs(found.angle_deg - labelled.angle_deg), 0.9), 1)
        FROM (FROM clinical_angles WHERE track = 'mediapipe' AND withheld IS NULL) AS found
        JOIN (FROM clinical_angles WHERE track = 'labels' AND withheld IS NULL) AS labelled
        USING (clip, frame, side, movement)
        GROUP BY ROLLUP (movement) ORDER BY movement
    """
    with tempfile.TemporaryDirectory() as folder, connect(jhmdb_study(Path(folder), "test")) as connection:
        header = ["movement", "clips", "angles", "median", "90th percentile"]
        print_table("MediaPipe against J-HMDB's labels, in degrees", header, connection.sql(query).fetchall())


if __name__ == "__main__":
    motion_capture()
    real_poses()
