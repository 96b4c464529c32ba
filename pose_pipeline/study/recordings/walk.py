"""Listing what is under `recordings/`."""

import os
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES, numbered_images
from pose_pipeline.study.recordings.names import is_overlay

_NOT_RECORDINGS = frozenset({"labeled-data", "plot-poses", "__MACOSX", "@eaDir", "$RECYCLE.BIN"})
_DRAWN = "a tool drew it from another video"


@dataclass
class Folder:
    """One folder's entries, sorted into recordings and the rest."""

    path: Path
    prefix: str
    """Its path from `recordings/`, with a slash at the end unless it is empty."""
    parent: "Folder | None" = None
    videos: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


@dataclass
class Listing:
    folders: list[Folder] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)
    """Why each entry that is in no folder's lists is not used, by its path from `recordings/`."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The same for entries that may be recordings, but cannot be read."""


def walk(root: Path, is_pose_file: Callable[[Path], bool]) -> Listing:
    """Every folder under `root`, through links too, but none twice. Links come last, so a new one renames no clip."""
    listing, visited = Listing(), dict[str, str]()
    links = deque([Folder(root, "")])

    def visit(folder: Folder) -> None:
        if (first := visited.setdefault(os.path.realpath(folder.path), folder.prefix)) != folder.prefix:
            listing.passed_over[folder.prefix] = f"it is a link to recordings/{first}"
            return
        try:
            entries = sorted(os.scandir(folder.path), key=lambda entry: entry.name)
        except OSError as error:
            listing.unreadable[folder.prefix] = f"cannot be read: {error.strerror}"
            return
        subfolders, images = _sort(folder, entries, listing)
        parent = folder.parent
        is_json = folder.others and all(name.lower().endswith(".json") for name in folder.others)
        if parent and is_json and not (images or folder.videos) and is_pose_file(folder.path):
            parent.others.append(folder.path.name)
        elif parent and images and (frames := {image.name for image in numbered_images(folder.path)}):
            parent.videos.append(folder.path.name)
            strays = (name for name in (*images, *folder.others) if name not in frames)
            listing.passed_over |= {folder.prefix + name: "it lies among a recording's images" for name in strays}
        else:
            listing.folders.append(folder)
            listing.passed_over |= {folder.prefix + name: "it is a single image" for name in images}
        for entry in subfolders:
            inner = Folder(folder.path / entry.name, f"{folder.prefix}{entry.name}/", folder)
            links.append(inner) if entry.is_symlink() else visit(inner)

    while links:
        visit(links.popleft())
    return listing


def _sort(
    folder: Folder, entries: list[os.DirEntry[str]], listing: Listing
) -> tuple[list[os.DirEntry[str]], list[str]]:
    """Put the entries in the folder's lists, and return its subfolders and its images."""
    subfolders, images, names = [], list[str](), {entry.name for entry in entries}
    for entry in entries:
        name, path = entry.name, folder.prefix + entry.name
        stem, _, suffix = name.rpartition(".")
        suffix = f".{suffix.lower()}"
        if name.startswith((".", "~$")):
            listing.passed_over[path] = "it is hidden"
        elif name in _NOT_RECORDINGS or _is_workings(entry):
            listing.passed_over[f"{path}/"] = "it is a tool's own folder"
        elif not name.isascii() and re.search(r"[\ud800-\udfff]", name):
            listing.unreadable[ascii(path)[1:-1]] = "left out, because its name is not UTF-8; rename it"
        elif entry.is_symlink() and not Path(entry).exists():
            listing.unreadable[path] = "it is a link that leads nowhere, or back to itself"
        elif entry.is_dir():
            # Pose2Sim and Sports2D save the frames that they draw on beside their poses.
            is_drawn = name.endswith("_img") and (f"{name[:-4]}_json" in names or name.endswith("_Sports2D_img"))
            listing.passed_over.update({f"{path}/": _DRAWN}) if is_drawn else subfolders.append(entry)
        elif not entry.is_file():
            listing.passed_over[path] = "it is not a plain file"
        elif suffix not in VIDEO_SUFFIXES:
            (images if suffix in IMAGE_SUFFIXES else folder.others).append(name)
        elif is_overlay(stem) or (stem.endswith("_pose") and f"{stem[:-5]}_json" in names):
            listing.passed_over[path] = _DRAWN
        else:
            folder.videos.append(name)
    return subfolders, images


def _is_workings(entry: os.DirEntry[str]) -> bool:
    """SuperAnimal keeps the frames on which it adapts in such a folder."""
    return entry.name.startswith("pseudo_") and (Path(entry) / "annotations").is_dir()
