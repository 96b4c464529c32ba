"""Which files and folders are recordings, judged by name alone. Imports nothing heavy."""

import re
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for family in (
        "mp4 m4v mov qt 3gp 3g2 mj2 f4v mkv webm avi divx wmv asf flv ogv nut mxf dv rm rmvb y4m ivf gif apng",
        "mpg mpeg mpe m1v m2v vob mod tod ts mts m2ts m2t wtv",
        "h264 264 avc h265 265 hevc obu mjpeg mjpg",
        "seq cine ser dav",
    )
    for suffix in family.split()
)
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp"})

_NUMBER = re.compile(r"([0-9]+)")


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `img2` before `img10`."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(_NUMBER.split(name))]


def numbered_images(folder: Path) -> list[Path]:
    """The frames of a folder of images, in order; empty if it is no such folder.

    They are its largest set of images, two at least, whose names differ only in their numbers. That leaves out a
    stray `background.png`. A folder that also holds a video is a folder of recordings, and its images are stills.
    """
    if not folder.is_dir():
        return []
    series: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.suffix.lower() in VIDEO_SUFFIXES:
            return []
        if path.suffix.lower() in IMAGE_SUFFIXES and _NUMBER.search(path.stem):
            series.setdefault(_NUMBER.sub("0", path.name.casefold()), []).append(path)
    longest = max((series[pattern] for pattern in sorted(series)), key=len, default=[])
    return sorted(longest, key=lambda path: (natural_order(path.name), path.name)) if len(longest) > 1 else []
