"""Where a command may write."""

from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.study.study import Study


def check_outside_inputs(study: Study, folder: Path, what: str) -> None:
    """Refuse a folder whose files would be taken for recordings or tables, also where it is reached by a link."""
    if folder.is_file():
        raise UserError(f"{folder} is a file; name a folder for {what}")
    target = folder.resolve()
    linked = (each.path for each in study.inventory.listing.folders if each.path.is_symlink())
    for own in (study.folder / "recordings", study.lake.root, *linked):
        if target.is_relative_to(own.resolve()):
            place = own.relative_to(study.folder).parts[0]
            raise UserError(f"{folder}: {what} cannot go in {place}/, where they would be taken for input")
