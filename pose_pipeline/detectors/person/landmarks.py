"""The second network, which takes a close-up of one body and gives its keypoints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.detectors.crops.views import Complexes, Picture, Shape, as_complex
from pose_pipeline.detectors.networks.heatmaps import centre_of_mass, highest_cells
from pose_pipeline.detectors.person.anatomy import JOINTS, SKELETON, Circle
from pose_pipeline.detectors.person.runtime import Network
from pose_pipeline.detectors.person.weights import NetworkFile

SIDE_PX, CELL_PX = 256, 4
CELLS = SIDE_PX // CELL_PX
OUTPUT_POINTS = 39
"""The network gives the 33 keypoints, then the centre and the top of the body's circle, then four unused points."""
MARGIN = 1.25
"""The network was trained on close-ups that are this many times as wide as the body's circle."""
REGRESSION_SIGMA_CELLS = 4.0
"""A heatmap's peak is sought near the point that the network regressed, with a Gaussian prior of this width."""
PEAK_RADIUS_CELLS = 3
RIVAL_HEIGHT = 0.6
"""A heatmap's second peak is a rival if it has this share of the height of the first."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one close-up shows. Points are complex numbers, in the image's pixels."""

    presence: float
    """The network's belief that the close-up shows a person."""
    circle: Circle
    """Where the network would place the next close-up."""
    points: Complexes
    """(K,) the peak of each keypoint's heatmap."""
    heights: Floats
    """(K,) the heatmap's value at that peak, from 0 to 1."""
    rivals: Complexes
    """(K,) the points again, with each that has a rival peak moved there."""
    in_view: Floats
    """(K,) the belief that each keypoint is in the picture. It is 0 for one that is placed outside it."""
    mirrored: bool
    """Whether the network saw a mirror image. The keypoints have their true names either way."""

    @cached_property
    def quality(self) -> float:
        """How much this looks like a person, from 0 to 1. Heatmaps are sharp on a body and vague on other things."""
        weights = self.in_view[JOINTS]
        return self.presence * float(weights @ self.heights[JOINTS] / (weights.sum() + 1e-6))


class Landmarker:
    def __init__(self, file: NetworkFile) -> None:
        outputs = [(OUTPUT_POINTS * 5,), (1,), (CELLS, CELLS, OUTPUT_POINTS)]
        self._network = Network(file, "landmark network", (SIDE_PX, SIDE_PX, 3), outputs)

    def look(self, picture: Picture, circle: Circle, mirrored: bool = False) -> Sighting:
        view = circle.times(MARGIN).view(SIDE_PX, mirrored)
        values, presence, logits = self._network(picture.crop(view, (SIDE_PX, SIDE_PX), 3) * np.float32(1 / 255))
        values = values.reshape(OUTPUT_POINTS, 5)  # The columns are x, y, depth, visibility and presence.
        regressed = as_complex(values[:, :2])
        own = list(SKELETON.mirrored if mirrored else range(len(SKELETON)))
        cells, heights = _peaks(logits.transpose(2, 0, 1)[own], regressed[own] / CELL_PX)
        # The network measures from the close-up's corner, which is half a pixel before the first pixel's centre.
        (points, rivals), regressed = (view.to_image(each - (0.5 + 0.5j)) for each in (cells * CELL_PX, regressed))
        centre, top = regressed[len(SKELETON) :][:2].tolist()
        # A heatmap has a peak inside the picture even when its keypoint is outside, which the regression knows better.
        in_view = expit(values[own, 4]) * _inside(points, picture.shape) * _inside(regressed[own], picture.shape)
        rivals = np.where((heights[1] > RIVAL_HEIGHT * heights[0]) & _inside(rivals, picture.shape), rivals, points)
        return Sighting(float(presence[0]), Circle(centre, top - centre), points, heights[0], rivals, in_view, mirrored)


def _inside(points: Complexes, shape: Shape) -> Bools:
    return (points.real >= 0) & (points.real <= shape[1] - 1) & (points.imag >= 0) & (points.imag <= shape[0] - 1)


def _peaks(logits: Floats, regressed: Complexes) -> tuple[Complexes, Floats]:
    """Return the (2, K) cells and heights of the first and second peaks of (K, rows, columns) logits."""
    grid = np.arange(CELLS, dtype=np.float32)
    x, y = ((grid - part[:, None]) ** 2 / (2 * REGRESSION_SIGMA_CELLS**2) for part in (regressed.real, regressed.imag))
    first = highest_cells(logits - x[:, None] - y[..., None])
    x, y = (abs(grid - part[:, None]) <= 2 * PEAK_RADIUS_CELLS for part in first.T)
    cells = np.stack([first, highest_cells(np.where(x[:, None] & y[..., None], -np.inf, logits))])
    maps, heat = np.arange(len(logits)), 0.5 + 0.5 * np.tanh(logits / 2) + 1e-12  # This is a fast logistic function.
    return as_complex(centre_of_mass(heat, maps, cells, PEAK_RADIUS_CELLS)[0]), heat[maps, cells[..., 1], cells[..., 0]]
