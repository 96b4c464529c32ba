"""Simulated experiments in which no factor has any effect, to count how often a test finds one."""

from collections import defaultdict

import numpy as np

from pose_pipeline.query.statistics.comparison import compare
from pose_pipeline.query.statistics.observations import Observations


def null_study(rng, sizes=(6, 8), days=4, missing=0.0, drifting=False):
    """Animals differ from each other, and a share of sessions is `missing`. If `drifting`, near days are more alike."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    noise = rng.normal(size=(len(group), days))
    values = rng.normal(0, 1.5, (len(group), 1)) + (noise.cumsum(axis=1) if drifting else noise)
    animal, day = np.nonzero(rng.random(values.shape) >= missing)
    levels = [[str(one), str(other)] for one, other in zip(group[animal], day, strict=True)]
    return Observations.of(["group", "day"], animal.astype(str).tolist(), levels, values[animal, day].tolist())


def false_alarms(studies, seed=0, **design):
    """For each effect, the share of its tests that reach p < 0.05."""
    rng, found = np.random.default_rng(seed), defaultdict(list)
    for _ in range(studies):
        for effect in compare(null_study(rng, **design)):
            if effect.p is not None:
                found[effect.effect].append(effect.p < 0.05)
    return {effect: float(np.mean(own)) for effect, own in found.items()}
