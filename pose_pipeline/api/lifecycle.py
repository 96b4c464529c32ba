"""Making a study, and removing tables from one."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.relocation import remove_clip
from pose_pipeline.query.script import write_views_script
from pose_pipeline.study.own_files import SETTINGS, own_file
from pose_pipeline.study.settings.template import template
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES


def create_study(folder: Path, model: str | None = None) -> None:
    if own_file(folder, SETTINGS).exists():
        raise UserError(f"{folder.resolve()} is already a study; its pose.yaml is left as it is")
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    (folder / "pose.yaml").write_text(template(model), encoding="utf-8")


def prune(study: Path, clips: Sequence[str], confirm: Callable[[list[tuple[object, ...]]], None]) -> int:
    """Remove the clips' tables, and count the clips. `confirm` is first shown what would be lost, and may raise."""
    opened = Study(study)
    keys, rows = opened.chosen(clips), list[tuple[object, ...]]()
    for key in keys:
        sizes = [file.stat().st_size for name in STAGES if (file := opened.lake.file(name, key)).exists()]
        after = "its recording is gone: they cannot be made again" if key in opened.absent else "`run` makes them again"
        rows.append((opened.paths[key], key, len(sizes), sum(sizes) / 1e6, after))
    confirm(rows)
    for key in keys:
        remove_clip(STAGES, opened, key)
    write_views_script(Study(study))
    return len(keys)
