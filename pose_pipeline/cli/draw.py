"""`pose-pipeline draw`: a page for drawing zones, the arena and a ruler."""

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, say


def draw(
    clips: ClipsArgument = None,
    study: StudyOption = HERE,
) -> None:
    """Write a page on which to draw zones, the arena and a ruler, which gives the lines for pose.yaml."""
    from pose_pipeline.api.pages import draw

    page = draw(study, clips)
    for note in page.notes:
        say(f"note: {note}")
    say("Open this page in a browser:")
    print(page.file)
