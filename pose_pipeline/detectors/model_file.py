"""A trained model as one versioned file: a zip of plain arrays with a JSON header, and no pickle."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.files import replacing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelFile:
    method: str
    """The `train --method` that made it."""
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def save(self, path: Path) -> None:
        header = json.dumps({"format": FORMAT_VERSION, "method": self.method, "model": self.header})
        members: dict[str, Any] = {"header": np.frombuffer(header.encode(), np.uint8), **self.arrays}
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **members)

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
                arrays = dict(members)
            header = json.loads(arrays.pop("header").tobytes())
            version, model = header["format"], cls(header["method"], header["model"], arrays)
        except (BadZipFile, KeyError, ValueError) as error:
            raise UserError(f"{path}: not a model made by `pose-pipeline train`, or damaged ({error})") from error
        if version > FORMAT_VERSION:
            raise UserError(f"{path}: made by a newer pose-pipeline (model format {version}); upgrade to use it")
        return model
