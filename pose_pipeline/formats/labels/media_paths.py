"""Finding the image or video that a label file names, after the project has moved to another folder or computer."""

from pathlib import Path, PureWindowsPath

from pose_pipeline.core.errors import UserError

_LEVELS_UP = 2  # DeepLabCut's labels are in project/labeled-data/video/


def locate(labels: Path, recorded: str) -> Path | None:
    """The file at `recorded`, or else the one near `labels` whose path shares the longest ending with it."""
    if Path(recorded).is_absolute() and Path(recorded).is_file():
        return Path(recorded)
    stated = PureWindowsPath(recorded)  # This accepts both kinds of slash.
    parts = stated.parts[bool(stated.anchor) :]
    here, *above = labels.absolute().parents
    usual = [folder / name for folder in (here, *above[:1]) for name in ("images", "videos")]
    for start in range(len(parts)):
        # A bare name such as img001.png is too common to be looked for in the folders above.
        is_bare = 0 < start == len(parts) - 1
        for folder in (here, *([] if is_bare else above[:_LEVELS_UP]), *usual):
            if (found := folder.joinpath(*parts[start:])).is_file():
                return found
    # COCO keeps annotations/person_keypoints_val2017.json beside val2017/.
    split = here.parent / labels.stem.rpartition("_")[2] / stated.name
    return split if split.is_file() else None


def require(labels: Path, recorded: str) -> Path:
    found = locate(labels, recorded)
    if found is None:
        raise UserError(f"{labels}: cannot find {recorded}, which it labels; put that file beside the labels")
    return found
