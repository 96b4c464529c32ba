"""Training the box detector: a linear support vector machine for each direction, with shared hard negatives."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.progress import Progress
from pose_pipeline.detectors.cascade.boxes import DIAMETER_PX, WINDOW_CELLS, WINDOW_PX, BoxDetector, describe
from pose_pipeline.detectors.cascade.labels import LabelledShapes
from pose_pipeline.detectors.cascade.patches import cut
from pose_pipeline.detectors.cascade.shapes import fit_boxes, to_complex
from pose_pipeline.detectors.crops.views import Complexes, Picture, View

POSITIVES = 2400
MINING_ROUNDS = 3
IMAGES_PER_ROUND = 60
NEGATIVES_PER_ROUND = 3000
PENALTY = 0.01
"""The support vector machine's C."""
SHIFT_PX = 2.0  # Positive windows are shifted at random with this standard deviation.
CLEARANCE, OCTAVES_OFF = 0.25, 0.6
"""A window is background if it is this many diameters from every subject, or this many octaves off in size."""


def fit_box_detector(
    subjects: LabelledShapes, negatives: Sequence[Callable[[], Image]], random: np.random.Generator, progress: Progress
) -> BoxDetector:
    windows, labels = _positives(subjects, random)
    # A subject that turns is filmed from above, at a fixed distance; an upright one may come near or go far.
    size_range = (0.8, 1.25) if subjects.directions > 1 else (0.6, 4.0)
    smallest, largest = np.quantile(abs(subjects.gain), [0.02, 0.98]) * size_range
    shape = (subjects.directions, WINDOW_CELLS, WINDOW_CELLS, -1)
    weights = np.zeros((subjects.directions, windows.shape[1] + 1), np.float32)
    backgrounds = [(image.load, to_complex(image.poses)) for image in subjects.images]
    backgrounds += [(load, np.empty((0, len(subjects.mean)), complex)) for load in negatives]

    def detector() -> BoxDetector:
        return BoxDetector(weights[:, :-1].reshape(shape), weights[:, -1], (float(smallest), float(largest)))

    for done in range(MINING_ROUNDS):
        chosen = random.permutation(len(backgrounds))[:IMAGES_PER_ROUND]
        current, mined = detector(), [windows]
        for load, shapes in (backgrounds[index] for index in chosen):
            mined.append(_hardest(current, load(), shapes, subjects, NEGATIVES_PER_ROUND // len(chosen), random))
        windows = np.concatenate(mined)
        labels = np.pad(labels, [(0, len(windows) - len(labels)), (0, 0)], constant_values=-1)
        weights = _fit_machines(windows, labels, weights)
        progress("Training the box detector", done + 1, MINING_ROUNDS)
    return detector()


def _positives(subjects: LabelledShapes, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Windows on subjects, and (N, directions) labels: 1 for the nearest direction, 0 beside it, −1 further round."""
    windows, angles = [], []
    for picture, view, shape in subjects.views(POSITIVES, DIAMETER_PX, 0.02, random):
        shift, zoom = complex(*random.normal(0, SHIFT_PX, 2)) * (view.step + view.skew), np.exp(random.normal(0, 0.04))
        view = View(view.origin + shift, view.step * zoom, view.skew * zoom)
        windows.append(describe(cut(picture, view, WINDOW_PX)).ravel())
        angles.append(np.angle(fit_boxes(subjects.mean, shape[None])[1][0]))
    step = 2 * np.pi / subjects.directions
    steps_away = abs(np.angle(np.exp(1j * (np.array(angles) - step * np.arange(subjects.directions))))) / step
    return np.array(windows), np.select([steps_away <= 0.6, steps_away > 2], [1, -1]).astype(np.float32)


def _hardest(
    detector: BoxDetector,
    image: Image,
    shapes: Complexes,
    subjects: LabelledShapes,
    count: int,
    random: np.random.Generator,
) -> Floats:
    """The background windows that most look like a subject. Before the first fit all tie, and the choice is random."""
    shapes = shapes[np.isfinite(shapes).any(axis=1)]
    centres, gains = fit_boxes(subjects.mean, shapes)
    diameters = np.where(gains != 0, abs(gains), np.median(abs(subjects.gain)))
    windows, hardness = [], []
    for cells, margins, places, diameter in detector.levels(Picture(image, grey=True).halved(0)):
        same_size = abs(np.log2(diameter / diameters)) < OCTAVES_OFF
        near = same_size & (abs(places.ravel() - centres) < CLEARANCE * diameters)
        worst = np.where(near.any(axis=0), -np.inf, margins.max(axis=0).ravel() + 1e-3 * random.random(places.size))
        for index in np.argsort(-worst)[: min(count, (worst > -1).sum())]:
            row, column = divmod(index, places.shape[1])
            windows.append(cells[row : row + WINDOW_CELLS, column : column + WINDOW_CELLS].ravel())
            hardness.append(worst[index])
    size = detector.templates[0].size
    return np.array(windows, np.float32).reshape(-1, size)[np.argsort(hardness)[::-1][:count]]


def _fit_machines(windows: Floats, labels: Floats, start: Floats) -> Floats:
    """(directions, features + 1) weights and bias that minimise ½‖w‖² + C Σ max(0, 1 − y · (w · x + b))²."""
    # Centred features make the bias independent of the weights, and the descent several times shorter.
    middle = windows.mean(axis=0)
    centred = windows - middle

    def loss(flat: Floats) -> tuple[float, Floats]:
        both = flat.reshape(start.shape).astype(np.float32)
        weights, biases = both[:, :-1], both[:, -1]
        slack = np.maximum(1 - labels * (centred @ weights.T + biases), 0) * labels
        gradient = np.column_stack([weights - 2 * PENALTY * slack.T @ centred, -2 * PENALTY * slack.sum(axis=0)])
        return float((weights**2).sum() / 2 + PENALTY * (slack**2).sum()), gradient.ravel().astype(float)

    first = np.column_stack([start[:, :-1], start[:, -1] + start[:, :-1] @ middle])
    fitted = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 60}).x.reshape(start.shape)
    fitted[:, -1] -= fitted[:, :-1] @ middle
    return fitted.astype(np.float32)
