"""Keeping slow preparation on disk. Delete benchmarks/out/cleaning/ to do it all again."""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.formats.video import read_frames
from testbed.paths import OUT

FOLDER = OUT / "cleaning"
Value = TypeVar("Value")


def stored(name: str, key: str, compute: Callable[[], Value]) -> Value:
    """Return the value kept under `name`. It is computed, and replaces the old one, when `key` has changed."""
    path = FOLDER / "cache" / f"{name}.{digest(key)}.pickle"
    if not path.exists():
        value = pickle.dumps(compute(), protocol=5)
        path.parent.mkdir(parents=True, exist_ok=True)
        for stale in path.parent.glob(f"{name}.*.pickle"):
            stale.unlink()
        partial = path.with_suffix(".partial")
        partial.write_bytes(value)
        partial.replace(path)
    with path.open("rb") as file:
        return pickle.load(file)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def flow_of(video: Path) -> FlowFields:
    """Return the video's flow. It is computed again after any change to the code that computes or holds flow."""
    name = f"flow-{digest(str(video))}"
    return stored(name, _flow_code(), lambda: optical_flow(frame.grey() for frame in read_frames(video)))


@cache
def _flow_code() -> str:
    files = [*sorted(Path(inspect.getfile(optical_flow)).parent.glob("*.py")), Path(inspect.getfile(FlowFields))]
    return "".join(file.read_text() for file in files)
