"""What a file's name says: which video it was made from, by the naming schemes of the tools that labs use."""

import re
from collections.abc import Iterable
from pathlib import Path

from pose_pipeline.formats.suffixes import VIDEO_SUFFIXES

_SCORER = r"(?:DLC|DeepCut)[_a-z]|_superanimal_"
"""DeepLabCut appends its network's name to the video's, with nothing between."""
_SLEAP_EXPORT = re.compile(r"(?P<project>.+?)\.\d{3}_(?P<video>.+)\.analysis\.(?:h5|csv)", re.IGNORECASE)
_TOOL_WORDS = (
    r"poses?|keypoints|landmarks|points|predictions?|preds?|predicted|results?|output|analysis|filtered|proofread|"
    r"tracks|tracked|tracking|trajector(?:y|ies)|clean(?:ed)?|raw|json|2d|slp|sleap|dlc|coco|lp|alphapose|openpose|"
    r"mediapipe|blazepose|rtmpose|yolo\w*|sports2d|body_?\d\d[b]?|(?:net|network|model|shuffle|seed|rng)[_-]?\d+|v\d{3}"
)
_ADDED = re.compile(
    rf"(?:[._\- ](?:{_TOOL_WORDS})|\.\w+=[^.]+|\.track-[^.]+|\.\d{{6}}_\d{{6}}(?=\.predictions)|"
    rf"{'|'.join(map(re.escape, sorted(VIDEO_SUFFIXES)))})+$",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,5}(?:\.gz)?$")
NAME_ENDS = re.compile(rf"$|[._\- ]|{_SCORER}", re.IGNORECASE)
"""The places at which a video's name may end, in the name of a file that belongs to it."""
# `mouse_2.slp`, `mouse.5mg.slp`, `mouse (2).slp` and `mouse_bDLC_resnet50.h5` each name a video that is not `mouse`.
_NAMES_ANOTHER = re.compile(
    rf"[_\- ]\(?\d|\.(?!\d{{3}}_|\d{{6}}_)\d|[._\- ](?:(?!{_SCORER}).)+?(?<![_\- .])(?:{_SCORER})"
)
_OVERLAY = re.compile(
    r"_labell?ed(?:_(?:before|after)_adapt)?$|(?:DLC|DeepCut)_.*shuffle\d|_superanimal_|_Sports2D$|\.slp(?:\.|$)|"
    r"^AlphaPose_",
    re.IGNORECASE,
)
_COPY_MARKS = re.compile(r"(?:_?filtered|(?:\.\d{3}_.*)?\.analysis|\.slp)+$")
_RICHEST_FIRST = (".slp", ".h5", ".nwb")


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def video_name(file_name: str) -> str:
    """The name, without its extension, of the video that a file was made from. Only what a tool adds is taken off."""
    if exported := _SLEAP_EXPORT.fullmatch(file_name):
        return exported["video"]
    stem = without_extension(file_name)
    if scorer := re.search(rf"(?<=.)(?:{_SCORER})", stem):
        return stem[: scorer.start()].rstrip("_- .") or stem
    return _ADDED.sub("", stem) or stem


def sleap_project(file_name: str) -> str | None:
    """The name of the project from which SLEAP exported this file."""
    return exported["project"] if (exported := _SLEAP_EXPORT.fullmatch(file_name)) else None


def names_another_video(after_name: str) -> bool:
    """Whether what follows a video's name in a file's name makes it the name of another video."""
    return bool(_NAMES_ANOTHER.match(after_name)) and not _ADDED.fullmatch(without_extension(after_name))


def is_overlay(video_stem: str) -> bool:
    """Whether a tool drew this video from another."""
    return bool(_OVERLAY.search(video_stem))


def distinct_results(pose_files: Iterable[Path]) -> list[Path]:
    """One file for each result, where a tool saved it in several formats, or beside a filtered or unadapted one."""

    def preference(file: Path) -> tuple[bool, int, str]:
        suffix = file.suffix.lower()
        richness = _RICHEST_FIRST.index(suffix) if suffix in _RICHEST_FIRST else len(_RICHEST_FIRST)
        return without_extension(file.name).endswith("filtered"), richness, file.name

    results: dict[str, Path] = {}
    for file in sorted(pose_files, key=preference):
        results.setdefault(_COPY_MARKS.sub("", without_extension(file.name)), file)
    # SuperAnimal names the result of adapting to a video after a snapshot, and leaves the earlier result beside it.
    adapted = tuple(stem.partition("_snapshot-")[0] for stem in results if re.search("_superanimal_.*_snapshot-", stem))
    return sorted(file for stem, file in results.items() if "_snapshot-" in stem or not stem.startswith(adapted))
