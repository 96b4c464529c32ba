"""How a clip's last update ended. Kept in the lake, it outlives the recording."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any

from pose_pipeline.lake.store import Lake, Stamp
from pose_pipeline.lake.table import Column, Table

STATUS_COLUMNS = (
    Column("path", "VARCHAR", "The recording's path from `recordings/`."),
    Column("state", "VARCHAR", "`complete`, `incomplete`, `failed`, `source_missing` or `unchecked`."),
    Column("reason", "VARCHAR", "Why it is not complete."),
    Column("as_of_s", "DOUBLE", "When this was so, in seconds since 1970."),
)
UPDATES = Table("clip_updates", "How each clip's last update ended; `clip_status` builds on it.", STATUS_COLUMNS)


@dataclass(frozen=True)
class Record:
    path: str
    has_video: bool
    state: str
    reason: str | None = None
    failures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each failed table's `fingerprint` and error `message`, and whether the cause is `transient`."""
    is_gone: bool = False
    """Whether its recording was gone."""

    @property
    def was_archived(self) -> bool:
        return self.is_gone or self.state == "source_missing"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def write(self, lake: Lake, clip: str) -> None:
        row = {"path": [self.path], "state": [self.state], "reason": [self.reason], "as_of_s": [time.time()]}
        lake.write(UPDATES, clip, [row], Stamp(recipe=asdict(self)))
