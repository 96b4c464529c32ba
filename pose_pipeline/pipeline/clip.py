"""One recording, with everything that belongs to it."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from pose_pipeline.lake.views import View
from pose_pipeline.pipeline.freshness.memo import Memo
from pose_pipeline.pipeline.recordings.companions import Companions, distinct_results
from pose_pipeline.pipeline.recordings.metadata import RecordingMetadata
from pose_pipeline.pipeline.settings.file import matches
from pose_pipeline.pipeline.settings.root import Settings


@lru_cache(maxsize=2**16)
def clip_key(path: str) -> str:
    """A readable name that is safe as a folder and a partition key. The hash keeps apart paths that read alike."""
    unaccented = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", path))
    words = re.findall(r"[a-z0-9]+", str(PurePosixPath(unaccented).with_suffix("")).lower())
    readable = "-".join(words)[-60:].strip("-") or "clip"
    return f"{readable}-{hashlib.sha256(path.encode(errors='surrogateescape')).hexdigest()[:10]}"


@dataclass(frozen=True)
class Clip:
    key: str
    path: str
    """From `recordings/`, with forward slashes."""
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
    """Whether only its tables are left."""

    @cached_property
    def pose_files(self) -> list[Path]:
        """Other tools' predictions for it: one file for each distinct result."""
        chosen = self.settings.detector.files or "*"
        beside = (file for file in self.companions.others if matches(file.name, chosen))
        return distinct_results([file for file in beside if self.memo.is_pose_file(file)])

    @property
    def recording(self) -> list[Path]:
        """The files that say which recording this is, and how long."""
        return [self.video] if self.video else self.pose_files
