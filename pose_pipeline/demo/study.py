"""The demo's files, and the queries that it prints."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.demo import mice
from pose_pipeline.formats.video import write_video
from pose_pipeline.study.settings.template import template

_MARK = "# Made by `pose-pipeline demo`.\n"
_FPS = 30
_FROM_PIXELS = """recordings:
  day2:  # No predictions lie beside this video, so a part model finds the mice in its pixels.
    detector: {model: demo-mice, candidates: 20}
"""

METRICS = """
SELECT path, track, coverage, distance_px, mean_speed_px_s FROM track_metrics JOIN clips USING (clip) ORDER BY ALL
"""
ACCURACY = """
WITH points AS (
    SELECT 'raw predictions' AS points, clip, frame, keypoint, x, y, candidate::VARCHAR AS pose FROM detections
    WHERE source = 'detector' AND candidate < 2
    UNION ALL SELECT 'poses', clip, frame, keypoint, x, y, track FROM poses
), errors AS (
    SELECT points, clip, min(sqrt((points.x - labels.x) ** 2 + (points.y - labels.y) ** 2)) AS error_px
    FROM points JOIN labels USING (clip, frame, keypoint) GROUP BY points, clip, frame, keypoint, pose
)
SELECT path, points, avg(error_px) AS mean_error_px FROM errors JOIN clips USING (clip) GROUP BY ALL ORDER BY 1, 2 DESC
"""


def render_study(folder: Path) -> None:
    """Make the study in a new or empty folder. If the demo is already there, add only its missing videos."""
    settings = folder / "pose.yaml"
    if not settings.exists() or _MARK.encode() not in settings.read_bytes():
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty; give the demo a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "metadata.csv").write_text(
            "path,genotype,px_per_mm\npair 1.mp4,wild type,0.8\npair 2.mp4,mutant,0.8\npair 3.mp4,wild type,0.8\n"
        )
        settings.write_text(_MARK + template() + _FROM_PIXELS, encoding="utf-8")
    for seed, (name, speed_px) in enumerate([("pair 1.mp4", 2.0), ("pair 2.mp4", 3.5)]):
        if not (video := folder / "recordings" / "day1" / name).exists():
            render_clip(video, seed, speed_px=speed_px)
    if not (video := folder / "recordings" / "day2" / "pair 3.mp4").exists():
        render_clip(video, seed=2, frames=36, size=(320, 240), speed_px=2.0, predicted=False)


def render_clip(
    video: Path,
    seed: int,
    frames: int = 240,
    count: int = 2,
    size: tuple[int, int] = (480, 360),
    speed_px: float = 2.5,
    labelled: bool = True,
    predicted: bool = True,
) -> Floats:
    """Write a video of mice, with faulty predictions beside it. Returns the true (frames, mice, keypoints, 2) poses."""
    rng = np.random.default_rng(seed)
    paths = mice.wander(rng, frames, count, size, speed_px)
    truth = mice.true_poses(paths)
    video.parent.mkdir(parents=True, exist_ok=True)
    if predicted:
        write_poses(video.with_suffix(".csv"), "instance", *mice.noisy_predictions(rng, truth))
    if labelled:
        write_poses(video.with_suffix(".labels.csv"), "track", truth, np.ones(truth.shape[:-1]))
    write_video(video, mice.render(rng, paths, size), _FPS)
    return truth


def write_poses(
    path: Path, subject_column: str, points: Floats, confidence: Floats, keypoints: Sequence[str] = mice.KEYPOINTS
) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", subject_column, "keypoint", "x", "y", "confidence"])
        for frame, subject, keypoint in np.argwhere(np.isfinite(points[..., 0])):
            values = *points[frame, subject, keypoint], confidence[frame, subject, keypoint]
            writer.writerow([frame, subject, keypoints[keypoint], *(f"{value:.2f}" for value in values)])
