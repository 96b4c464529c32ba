"""`pose-pipeline draw`: a page for drawing zones, the arena and a ruler."""

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, say


def draw(
    clips: ClipsArgument = None,
    study: StudyOption = HERE,
) -> None:
    """Write a page on which to draw zones, the arena and a ruler, which gives the lines for pose.yaml."""
    from pose_pipeline.report.drawing_page import MOST_RECORDINGS, write_drawing_page
    from pose_pipeline.study.study import Study

    opened = Study(study)
    filmed = opened.filmed(clips)
    page = opened.folder / "report" / "draw.html"
    for problem in write_drawing_page(opened, filmed[:MOST_RECORDINGS], page):
        say(f"note: {problem}")
    if len(filmed) > MOST_RECORDINGS:
        say(f"note: it has the first {MOST_RECORDINGS} of {len(filmed):,} recordings; name others to draw on them")
    say("Open this page in a browser:")
    print(page)
