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
def clip_key(path: str, ascii_only: bool = False) -> str:
    """The path's words and a hash, safe as a folder and a partition key. The hash keeps apart paths that read alike."""
    unaccented = re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", path))
    stem = unicodedata.normalize("NFC", str(PurePosixPath(unaccented).with_suffix("")).lower())
    letters = (c if unicodedata.category(c)[0] in "LMN" and (c.isascii() or not ascii_only) else " " for c in stem)
    words = "-".join("".join(letters).split())[-60:]
    readable = words.encode()[-180:].decode(errors="ignore").strip("-") or "clip"  # A file's name has 255 bytes.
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
