"""The page on which zones, the arena and a ruler are drawn over a frame."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from pose_pipeline.core.errors import UserError
from pose_pipeline.report.html import jpeg_uri, write_page
from pose_pipeline.report.palette import COLOURS
from pose_pipeline.report.scene import first_frame
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.settings.analysis import ELSEWHERE
from pose_pipeline.study.study import Study

MOST_RECORDINGS = 40
_LONGEST_PX = 1280


def write_drawing_page(study: Study, clips: Sequence[Clip], file: Path) -> list[str]:
    """A page with a frame of each of `clips` and the outlines that `pose.yaml` has. Returns the clips' errors."""
    recordings, problems = [], []
    for clip in clips:
        try:
            recordings.append(_recording(clip))
        except UserError as error:
            problems.append(str(error))
    if not recordings:
        raise UserError(problems[0] if problems else "there is no video to draw on; put one in recordings/")
    settings = study.settings.study
    stated = {
        "recordings": recordings,
        "study": settings.model_dump(mode="json", include={"zones", "arena", "px_per_mm"}, exclude_none=True),
        "entries": list(settings.model_dump(mode="json")["recordings"].items()),  # Their order matters.
        "colours": COLOURS,
        "reserved": ELSEWHERE,
    }
    write_page(file, "draw.html", title=study.folder.name, stated=stated)
    return problems


def _recording(clip: Clip) -> dict[str, Any]:
    picture = (frame := first_frame(clip)).rgb()
    height, width = picture.shape[:2]
    if (scale := _LONGEST_PX / max(width, height)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(picture.dtype)
    shown = {"path": clip.path, "width": width, "height": height, "picture": jpeg_uri(picture)}
    return shown | {"metadata_px_per_mm": clip.metadata.px_per_mm, "pixel_aspect": frame.pixel_aspect}
