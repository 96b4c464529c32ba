"""Choosing a model and its options. The settings import this module, so it must import nothing heavy."""

from dataclasses import dataclass, fields
from pathlib import Path

from pose_pipeline.core.errors import UserError

BUNDLED = Path(__file__).with_name("bundled")
SILHOUETTE, PERSON = "silhouette", "person"
"""The detectors that need no training, and so have no model file."""
FEWEST_FOR_BACKGROUND = 8
"""Fewer frames of a recording than this do not show its background."""


@dataclass(frozen=True)
class DetectorOptions:
    """The options of a detector. One that is None takes the model's default."""

    candidates: int | None = None
    """The most poses to give for one frame."""
    esip: bool | None = None
    """Whether the next frame refines the extremities."""
    enlarge: float | None = None
    """The factor by which frames are resized before the search; above 1 finds smaller subjects."""
    threads: int = 1
    """How many cores one video may use. It never changes the result."""
    weights: Path | None = None
    """Where the `person` detector's networks are."""

    def allow_only(self, *names: str, model: str) -> None:
        """Refuse any option that is set but is not among `names`. `model` completes 'has no effect on …'."""
        for option in fields(self):
            if option.name not in (*names, "threads") and getattr(self, option.name) is not None:
                raise UserError(f"detector.{option.name} has no effect on {model}; remove it")


def resolve_model(name: str, folder: Path) -> Path | str:
    """What `name` means: a file, relative to `folder`; or else a bundled model's file, `SILHOUETTE` or `PERSON`."""
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    if name in (SILHOUETTE, PERSON):
        return name
    bundled = {file.stem: file for file in sorted(BUNDLED.glob("*.model"))}
    if name in bundled:
        return bundled[name]
    raise UserError(
        f"{path}: no such model file (the built-in models are: {', '.join([SILHOUETTE, PERSON, *bundled])})"
    )
