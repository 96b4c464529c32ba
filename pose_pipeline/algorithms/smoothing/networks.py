"""The smoother's fitted parameters: small networks that turn a point's evidence into its weights and its doubt.

`python -m benchmarks.cleaning.fit` writes their file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats

FILE = Path(__file__).with_name("networks.npz")
LOG_RANGE = 7.0
"""A weight lies within this natural logarithm of 1, either way."""
UNSEEN_WEIGHT = 1e-7
"""A missing point pulls this hard towards the last path, which keeps the problem solvable."""
Network = Sequence[Floats]
"""A matrix for each layer, whose last row is its bias. Between layers, negative values become 0."""


@dataclass(frozen=True)
class Networks:
    passes: Sequence[Network]
    """For each pass of the smoother, the network that gives its `Weights`."""
    doubt: Network
    """Gives the log odds that a final point is wrong, and that it is grossly wrong."""

    def save(self, file: Path = FILE) -> None:
        layers = {
            f"{n} {depth}": layer
            for n, each in enumerate([*self.passes, self.doubt])
            for depth, layer in enumerate(each)
        }
        np.savez(file, allow_pickle=False, **layers)

    @classmethod
    def load(cls, file: Path = FILE) -> "Networks":
        found: dict[str, list[Floats]] = {}
        with np.load(file, allow_pickle=False) as stored:
            for name, layer in stored.items():
                found.setdefault(name.split()[0], []).append(layer)
        *passes, doubt = found.values()
        return cls(passes, doubt)


fitted = cache(Networks.load)


def activations(network: Network, evidence: Floats) -> list[Floats]:
    """The (N, width) input of each layer, and then the output."""
    values = [evidence.reshape(-1, evidence.shape[-1])]
    for layer in network:
        value = values[-1] @ layer[:-1]
        value += layer[-1]
        values.append(value if layer is network[-1] else np.maximum(value, 0, out=value))
    return values


def outputs(network: Network, evidence: Floats) -> Floats:
    return activations(network, evidence)[-1].reshape(*evidence.shape[:-1], -1)


def drift_shares(output: Floats) -> Floats:
    """What they leave of 1 goes to standing still. A share can so settle at exactly 1, which a long gap needs."""
    odds = np.exp(np.minimum(output[..., 3:], 30))
    return odds / (1 + odds[..., :1] + odds[..., 1:2] + odds[..., 2:])


class Weights(NamedTuple):
    """The terms of `solve_chain`."""

    weight: Floats
    drift: Floats
    stiffness: Floats
    inertia: Floats

    @classmethod
    def of(cls, output: Floats, known: Bools, drifts: Floats) -> "Weights":
        """From a network's six outputs: three logarithms, and the log odds of each of the `drifts`."""
        weight, stiffness, inertia = np.moveaxis(np.exp(LOG_RANGE * np.tanh(output[..., :3] / LOG_RANGE)), -1, 0)
        shares = drift_shares(output)
        drift = sum(shares[..., index, None] * each for index, each in enumerate(drifts))
        return cls(np.where(known, weight, UNSEEN_WEIGHT), np.asarray(drift), stiffness, inertia)
