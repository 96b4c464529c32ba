"""Gradient descent on a head: Muon for the hidden matrices, and Adam for the rest."""

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.learned.head import Weights

RATE = 0.008
MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99
DECAY = 0.05
WARM_UP_STEPS = 20


class Optimiser:
    def __init__(self, weights: Weights, steps: int) -> None:
        self._weights, self._steps = weights, steps
        self._mean = {name: np.zeros_like(values) for name, values in weights.items()}
        self._square = {name: np.zeros_like(values) for name, values in weights.items()}

    def update(self, name: str, gradient: Floats, step: int) -> None:
        """Move one weight in place. The rate rises briefly, then falls evenly to nothing at the last step."""
        rate = RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / self._steps)
        weight, mean = self._weights[name], self._mean[name]
        mean += (1 - MOMENTUM) * (gradient - mean)
        if name.endswith(".matrix") and not name.startswith("maps"):
            weight *= 1 - rate * DECAY
            weight -= rate * 0.2 * max(weight.shape) ** 0.5 * _orthogonalised(mean + (1 - MOMENTUM) * (gradient - mean))
        else:
            square = self._square[name]
            square += (1 - SQUARE_MOMENTUM) * (gradient**2 - square)
            weight -= rate * mean / (np.sqrt(square / (1 - SQUARE_MOMENTUM ** (step + 1))) + 1e-8)


def _orthogonalised(matrix: Floats) -> Floats:
    """M (MᵀM)^-½, which steps as far along a rare direction as along a common one."""
    squares, directions = np.linalg.eigh(matrix.T @ matrix)
    gains = 1 / np.sqrt(np.maximum(squares, 0) + 1e-4 * squares[-1] + 1e-20)
    return matrix @ ((directions * gains) @ directions.T)
