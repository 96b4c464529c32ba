"""`pose-pipeline draw`: a page for drawing zones, the arena and a ruler."""

from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, say


def draw(
    clips: Annotated[list[str] | None, typer.Argument(help="Only these: keys, paths, folders or patterns.")] = None,
    study: StudyOption = HERE,
) -> None:
    """Write a page on which to draw zones, the arena and a ruler, which gives the lines for pose.yaml."""
    from pose_pipeline.pipeline.study import Study
    from pose_pipeline.report.drawing_page import MOST_RECORDINGS, write_drawing_page

    opened = Study(study)
    chosen = {key for name in clips or () for key in opened.keys_of(name)}
    filmed = [clip for key, clip in opened.clips.items() if clip.video and (key in chosen or not chosen)]
    page = opened.folder / "report" / "draw.html"
    for problem in write_drawing_page(opened, filmed[:MOST_RECORDINGS], page):
        say(f"note: {problem}")
    if len(filmed) > MOST_RECORDINGS:
        say(f"note: it has the first {MOST_RECORDINGS} of {len(filmed):,} recordings; name others to draw on them")
    say("Open this page in a browser:")
    print(page)
