"""The pages that a study is shown on: its report, and the page for drawing zones."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pose_pipeline.api.outputs import check_outside_inputs
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import ClipNames, Study


class Page(NamedTuple):
    file: Path
    notes: list[str]


def report(
    study: Path, clips: ClipNames, by: Sequence[str], videos: bool, out: Path | None, progress: Progress = silent
) -> Page:
    from pose_pipeline.report.files import ReportFiles, is_report, part_name
    from pose_pipeline.report.study_report import write_report

    opened = Study(study)
    folder = (out or opened.folder / "report").expanduser()
    check_outside_inputs(opened, folder, "a report's files")
    keys = opened.chosen(clips)
    is_part = not out and 0 < len(keys) < len(opened.paths)
    files = ReportFiles(folder, part_name([opened.paths[key] for key in keys]) if is_part else "")
    in_the_way = next((path for path in (files.page, files.figures, files.videos) if path.exists()), None)
    is_ours = is_report(files.page) or not (out or files.page.exists())
    if in_the_way and not is_ours:
        raise UserError(f"{in_the_way} is not from a report, and would be overwritten; choose another --out")
    problems = write_report(opened, files, keys, by, videos, progress)
    return Page(folder.resolve() / files.page.name, [*notes(opened), *problems])


def draw(study: Path, clips: ClipNames) -> Page:
    from pose_pipeline.report.drawing_page import MOST_RECORDINGS, write_drawing_page

    opened = Study(study)
    filmed, file = opened.filmed(clips), opened.folder / "report" / "draw.html"
    problems = list(write_drawing_page(opened, filmed[:MOST_RECORDINGS], file))
    if len(filmed) > MOST_RECORDINGS:
        problems.append(
            f"it has the first {MOST_RECORDINGS} of {len(filmed):,} recordings; name others to draw on them"
        )
    return Page(file, problems)
