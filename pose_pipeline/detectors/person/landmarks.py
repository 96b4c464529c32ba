"""The second network, which takes a close-up of one body and gives its keypoints."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.detectors.crops.views import OUTSIDE_GREY, Complexes, Picture, Shape, as_complex
from pose_pipeline.detectors.networks.heatmaps import highest_cells
from pose_pipeline.detectors.person.anatomy import SKELETON, Circle
from pose_pipeline.detectors.person.outline import Outline, painted
from pose_pipeline.detectors.person.runtime import Network
from pose_pipeline.detectors.person.sighting import MIRRORED, Sighting
from pose_pipeline.detectors.person.weights import NetworkFile

SIDE_PX, CELL_PX = 256, 4
CELLS = SIDE_PX // CELL_PX
OUTPUT_POINTS = 39
"""The network gives the 33 keypoints, then the centre and the top of the body's circle, then four unused points."""
MARGIN = 1.25
"""The network expects a close-up that is this many times as wide as the body's circle."""
REGRESSION_SIGMA_CELLS = 4.0
"""A heatmap's peak is sought near the point that the network regressed, with a Gaussian prior of this width."""
PEAK_RADIUS_CELLS = 3
RIVAL_HEIGHT = 0.6
"""A heatmap's second peak is a rival if it has this share of the height of the first."""


class Landmarker:
    def __init__(self, file: NetworkFile) -> None:
        outputs = [(OUTPUT_POINTS * 5,), (1,), (CELLS, CELLS, OUTPUT_POINTS)]
        self._network = Network(file, "landmark network", (SIDE_PX, SIDE_PX, 3), outputs)

    def look(
        self, picture: Picture, circle: Circle, mirrored: bool = False, layers: Sequence[Outline] = ()
    ) -> Sighting:
        """The `layers` paint other people out, since the network otherwise turns to the clearest person near by."""
        view = circle.times(MARGIN).view(SIDE_PX, mirrored)
        pixels = picture.crop(view, (SIDE_PX, SIDE_PX), 3)
        if layers:
            pixels[painted(layers, view, SIDE_PX)] = OUTSIDE_GREY
        values, presence, logits = self._network(pixels * np.float32(1 / 255))
        values = values.reshape(OUTPUT_POINTS, 5)  # The columns are x, y, depth, visibility and presence.
        regressed = as_complex(values[:, :2])
        own = MIRRORED if mirrored else list(range(len(SKELETON)))
        cells, (heights, rival_heights) = two_peaks(logits.transpose(2, 0, 1)[own], regressed[own] / CELL_PX)
        # The network measures from the close-up's corner, which is half a pixel before the first pixel's centre.
        (points, rivals), regressed = (view.to_image(each - (0.5 + 0.5j)) for each in (cells * CELL_PX, regressed))
        centre, top = regressed[len(SKELETON) :][:2].tolist()
        # A heatmap can peak inside the picture though its keypoint is outside, which the regression knows better.
        in_view = expit(values[own, 4]) * _inside(points, picture.shape) * _inside(regressed[own], picture.shape)
        rivals = np.where((rival_heights > RIVAL_HEIGHT * heights) & _inside(rivals, picture.shape), rivals, points)
        placed = Circle(centre, top - centre)
        return Sighting(float(presence[0]), placed, points, heights, rivals, in_view, mirrored, tuple(layers))


def two_peaks(logits: Floats, regressed: Complexes) -> tuple[Complexes, Floats]:
    """Return the (2, K) places and heights of the first and second peaks of (K, rows, columns) logits, in cells."""
    grid = np.arange(CELLS, dtype=np.float32)
    x, y = ((grid - part[:, None]) ** 2 / (2 * REGRESSION_SIGMA_CELLS**2) for part in (regressed.real, regressed.imag))
    first = highest_cells(logits - x[:, None] - y[..., None])
    x, y = (abs(grid - part[:, None]) <= 2 * PEAK_RADIUS_CELLS for part in first.T)
    cells = np.stack([first, highest_cells(np.where(x[:, None] & y[..., None], -np.inf, logits))])
    # Only the cells around the peaks are turned into probabilities, which saves a tenth of a close-up's time.
    reach = np.arange(-PEAK_RADIUS_CELLS, PEAK_RADIUS_CELLS + 1)
    columns, rows = ((cells[..., axis, None] + reach).clip(0, CELLS - 1) for axis in (0, 1))
    columns, rows = columns[..., None, :], rows[..., None]
    heat = expit(logits[np.arange(len(logits))[:, None, None], rows, columns]) + 1e-20
    places = (heat * (columns + 1j * rows)).sum(axis=(2, 3)) / heat.sum(axis=(2, 3))
    return places, heat[..., PEAK_RADIUS_CELLS, PEAK_RADIUS_CELLS]


def _inside(points: Complexes, shape: Shape) -> Bools:
    return (points.real >= 0) & (points.real <= shape[1] - 1) & (points.imag >= 0) & (points.imag <= shape[0] - 1)
