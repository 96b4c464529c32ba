"""A lab's own Python detector, named as `FILE.py:NAME` or `MODULE:NAME`."""

import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.skeleton import Skeleton


def source_file(reference: str, folder: Path) -> Path:
    """Return the file that defines the detector. A relative path starts from `folder`."""
    where = reference.rpartition(":")[0]
    if where.endswith(".py"):
        path = folder / Path(where).expanduser()
        if not path.is_file():
            raise UserError(f"{path}: no such file, though detector.python names it")
        return path
    with _as_user_error(reference):
        spec = find_spec(where)
    if spec is None or spec.origin is None:
        raise UserError(f"detector.python: no module {where!r} is installed; name a file of the study as {where}.py")
    return Path(spec.origin)


class PluginDetector:
    """Makes the lab's detector, checks what it gives, and turns its failures into messages that name its code."""

    def __init__(self, reference: str, folder: Path, arguments: Mapping[str, Any]) -> None:
        self._reference = reference
        where, _, name = reference.rpartition(":")
        path = source_file(reference, folder)
        with _as_user_error(reference):
            module = _run_file(path) if where.endswith(".py") else import_module(where)
            self._detector = getattr(module, name)(**arguments)
            self.skeleton = self._detector.skeleton
        if not isinstance(self.skeleton, Skeleton) or not 0 < len(set(self.skeleton.keypoints)) == len(self.skeleton):
            raise UserError(f"{reference}: its `skeleton` must be a Skeleton whose keypoints have different names")

    def detect(self, image: Image) -> Candidates:
        with _as_user_error(self._reference):
            return self._checked(self._detector.detect(image))

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        if not hasattr(self._detector, "detect_video"):
            yield from map(self.detect, images)
            return
        given = results = 0

        def counted() -> Iterator[Image]:
            nonlocal given
            for image in images:
                given += 1
                yield image

        remaining = counted()
        with _as_user_error(self._reference):
            for found in self._detector.detect_video(remaining, flow):
                results += 1
                yield self._checked(found)
        if next(remaining, None) is not None or results != given:
            raise UserError(f"{self._reference}: `detect_video` must give one result for each frame, even an empty one")

    def _checked(self, found: Any) -> Candidates:
        if not isinstance(found, Candidates):
            raise UserError(f"{self._reference}: it must give Candidates, not {type(found).__name__}")
        if found.points.shape[1] != len(self.skeleton):
            counts = f"{found.points.shape[1]} keypoints, and its skeleton {len(self.skeleton)}"
            raise UserError(f"{self._reference}: its poses have {counts}")
        return found


def _run_file(path: Path) -> ModuleType:
    """Run the file afresh. An import could give a long-lived worker the code as it was before an edit."""
    module = sys.modules["lab_detector"] = ModuleType("lab_detector")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def _as_user_error(reference: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        package = Path(__file__).parents[1]
        frames = traceback.extract_tb(error.__traceback__)[1:]
        outside = (frame for frame in frames if not Path(frame.filename).is_relative_to(package) and frame.line)
        theirs = next(outside, None)
        place = f" (line {theirs.lineno} of {theirs.filename})" if theirs else ""
        raise UserError(f"{reference}: {type(error).__name__}: {error}{place}") from error
