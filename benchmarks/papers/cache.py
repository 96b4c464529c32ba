"""Detectors run once for each frame, and every variant and sweep works from their stored candidates."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace

import numpy as np

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.files import replacing
from testbed.paths import OUT

RESULTS = OUT / "papers"
CACHE = RESULTS / "cache"


def cached(name: str, detect: Callable[[], Mapping[str, Candidates]]) -> dict[str, Candidates]:
    file = CACHE / f"{name}.npz"
    columns = [column.name for column in fields(Candidates)]
    if not file.exists():
        arrays = {f"{kind}.{column}": getattr(found, column) for kind, found in detect().items() for column in columns}
        with replacing(file) as partial, partial.open("wb") as opened:
            np.savez(opened, **arrays)
    with np.load(file) as stored:
        kinds = dict.fromkeys(key.partition(".")[0] for key in stored)
        return {kind: Candidates(*(stored[f"{kind}.{column}"] for column in columns)) for kind in kinds}


def numbered(frames: Iterable[Candidates]) -> Candidates:
    """One image's candidates after another's, as the frames of a clip."""
    return Candidates.concatenate([replace(each, frame=np.full(len(each), t)) for t, each in enumerate(frames)])
