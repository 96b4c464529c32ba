"""The tutorial's experiment: drawn mice, one at a time in an open field. The mutants keep to the walls."""

from pathlib import Path

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.errors import UserError
from pose_pipeline.demo import mice
from pose_pipeline.demo.study import write_poses
from pose_pipeline.formats.video import write_video

_SIZE, _FPS, _FRAMES = (400, 400), 20, 400
_MICE_PER_GROUP = 4
_BOLDNESS = {"wild type": 0.7, "mutant": 0.16}
"""Each corner adds this to a mouse's urge to cross the middle, and it crosses when the urge reaches 1."""
_FROM_WALL_PX, _STEP_PX, _TURN = 55, 6.0, 0.22


def render_experiment(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty; give the example a new folder")
    (folder / "videos").mkdir(parents=True, exist_ok=True)
    lines = ["path,genotype"]
    for number, genotype in enumerate(list(_BOLDNESS) * _MICE_PER_GROUP, 1):
        rng, video = np.random.default_rng(number), folder / "videos" / f"mouse {number}.mp4"
        paths = _explore(rng, _BOLDNESS[genotype])[:, None]
        write_poses(video.with_suffix(".csv"), "instance", *mice.noisy_predictions(rng, mice.true_poses(paths)))
        write_video(video, mice.render(rng, paths, _SIZE), _FPS)
        lines.append(f"{video.name},{genotype}")
    (folder / "genotypes.csv").write_text("\n".join(lines) + "\n")


def _explore(rng: np.random.Generator, boldness: float) -> Floats:
    """(frames, 3) x, y and heading of a mouse that goes from corner to corner, or to the middle, and rests."""
    middle = complex(*_SIZE) / 2
    corner = (middle - _FROM_WALL_PX * (1 + 1j)) * 1j ** int(rng.integers(4))
    place = goal = middle + corner
    heading, pace, rest, urge = float(np.angle(corner * (1j - 1))), 0.0, 0, rng.uniform(0.3, 0.8)
    path = []
    for _ in range(_FRAMES):
        if abs(goal - place) < 30:
            rest = int(rng.integers(30, 50)) * (rng.random() < 0.25 and abs(place - middle) > 100)
            bold = urge >= 1
            urge = 0 if bold else urge + boldness * rng.uniform(0.7, 1.3)
            corner *= 1 if bold else 1j
            goal = middle + (0 if bold else corner) + complex(*rng.normal(0, 22 if bold else 6, 2))
        pace += 0.3 * ((rest <= 0) - pace)
        rest -= 1
        heading += pace * np.clip(np.angle((goal - place) / np.exp(1j * heading)), -_TURN, _TURN)
        place += _STEP_PX * pace * np.exp(1j * heading)
        path.append((place.real, place.imag, heading))
    return np.array(path)
