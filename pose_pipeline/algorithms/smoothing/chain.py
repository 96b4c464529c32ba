"""The smoother's least-squares problem: a path that stays near its points and moves as the flow says."""

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, read_only


def solve_chain(x: Floats, weight: Floats, drift: Floats, stiffness: Floats, inertia: Floats) -> Floats:
    """The (T, K, 2) path y that minimises Σ weight_t ‖y_t − x_t‖² + stiffness_t ‖r_t‖² + inertia_t ‖r_t − r_(t−1)‖².

    Here r_t = y_(t+1) − y_t − drift_t is the step that the drift does not explain. The weights are (T, K), and every
    `weight` is above 0.
    """
    carried = np.cumsum(drift, axis=0, dtype=float) - drift
    return solve_normal_equations(weight[..., None] * (x - carried), weight, stiffness, inertia) + carried


def solve_normal_equations(right: Floats, weight: Floats, stiffness: Floats, inertia: Floats) -> Floats:
    """Solve (W + D₁ᵀ S D₁ + D₂ᵀ I D₂) y = `right` for each keypoint, where D₁ and D₂ take differences in time."""
    y = np.array(right, np.float64, order="C")
    _eliminate(read_only(weight, np.float64), read_only(stiffness, np.float64), read_only(inertia, np.float64), y)
    return y


@njit(cache=True, nogil=True)
def _eliminate(weight: Floats, stiffness: Floats, inertia: Floats, y: Floats) -> None:
    """Gaussian elimination of the five-diagonal system, in place. `bands[t, j]` is the matrix's entry (t, t + j)."""
    count = len(y)
    for k in range(y.shape[1]):
        bands = np.zeros((count + 2, 3))
        for t in range(count):
            bands[t, 0] += weight[t, k]
            if t + 1 < count:
                s, i = stiffness[t, k], inertia[t, k] if t > 0 else 0.0
                bands[t - 1, 0] += i
                bands[t - 1, 1] -= 2 * i
                bands[t - 1, 2] += i
                bands[t, 0] += s + 4 * i
                bands[t, 1] -= s + 2 * i
                bands[t + 1, 0] += s + i
        for t in range(count):
            for j in range(1, min(3, count - t)):
                share = bands[t, j] / bands[t, 0]
                for m in range(j, 3):
                    bands[t + j, m - j] -= share * bands[t, m]
                for axis in range(2):
                    y[t + j, k, axis] -= share * y[t, k, axis]
        for t in range(count - 1, -1, -1):
            for axis in range(2):
                for j in range(1, min(3, count - t)):
                    y[t, k, axis] -= bands[t, j] * y[t + j, k, axis]
                y[t, k, axis] /= bands[t, 0]
