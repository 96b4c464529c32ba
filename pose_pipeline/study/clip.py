"""One recording, with everything that belongs to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pose_pipeline.lake.views import View
from pose_pipeline.study.cache.memo import Memo
from pose_pipeline.study.recordings.companions import Companions
from pose_pipeline.study.recordings.metadata import RecordingMetadata
from pose_pipeline.study.recordings.names import distinct_results, without_extension
from pose_pipeline.study.settings.file import matches
from pose_pipeline.study.settings.root import Settings


@dataclass(frozen=True)
class Clip:
    key: str
    path: str
    """The path from `recordings/`, with forward slashes."""
    settings: Settings
    metadata: RecordingMetadata
    study_folder: Path
    video: Path | None
    """A video file or a folder of images; None for pose files whose video is not at hand."""
    companions: Companions
    memo: Memo
    sql: Mapping[str, View]
    """The study's SQL files, by lower-case name."""
    is_gone: bool = False
    """Whether the recording is gone and only its tables are left."""

    @cached_property
    def pose_files(self) -> list[Path]:
        """Other tools' predictions for it: one file for each distinct result."""
        from pose_pipeline.formats.poses import WIDE_TABLE

        chosen, files = self.settings.detector.files, self.companions
        beside = (
            [file for file in (*files.others, *files.alike) if matches(file.name, chosen)] if chosen else files.others
        )
        formats = {file: glance.format for file in beside if (glance := self.memo.glance(file))}
        # A table beside a tracker's own file is most likely an analysis of it.
        return distinct_results([file for file, kind in formats.items() if kind != WIDE_TABLE] or formats)

    @cached_property
    def crop_files(self) -> dict[Path, Path]:
        """For each of DeepLabCut's pose files, the file in which it noted what part of the frame it analysed."""
        found = {}
        for file in (file for file in self.pose_files if re.search("DLC|DeepCut|superanimal", file.name)):
            stem = re.sub(r"(_el|_bx|_sk|_ctd|_tr|_?filtered)+$", "", without_extension(file.name))
            if (meta := file.with_name(f"{stem}_meta.pickle")).is_file():
                found[file] = meta
        return found

    @property
    def recording(self) -> list[Path]:
        """The files that identify the recording and give its length: the video, or else the pose files."""
        return [self.video] if self.video else self.pose_files
