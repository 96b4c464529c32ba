"""One recording, with everything that belongs to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pose_pipeline.lake.views import View
from pose_pipeline.study.cache.memo import Memo
from pose_pipeline.study.recordings.companions import Companions, distinct_results
from pose_pipeline.study.recordings.metadata import RecordingMetadata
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
        chosen = self.settings.detector.files or "*"
        beside = (file for file in self.companions.others if matches(file.name, chosen))
        return distinct_results([file for file in beside if self.memo.is_pose_file(file)])

    @property
    def recording(self) -> list[Path]:
        """The files that identify the recording and give its length: the video, or else the pose files."""
        return [self.video] if self.video else self.pose_files
