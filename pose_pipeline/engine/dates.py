"""A quick hash of a clip's settings and file timestamps. A cached plan is valid while this hash is unchanged."""

from contextlib import suppress
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Stages
from pose_pipeline.lake.record import UPDATES
from pose_pipeline.lake.store import Lake
from pose_pipeline.study.cache.code import CODE
from pose_pipeline.study.cache.signatures import fingerprint, signature
from pose_pipeline.study.clip import Clip


def files_read(stages: Stages, clip: Clip) -> set[Path]:
    """The files that the clip's stages read."""
    files: set[Path] = set()
    for stage in stages.values():
        with suppress(UserError):
            files.update(*stage.files(clip).values())
    return files


class DateHashes:
    """Hashes clips in one pass over a study. A model or SQL file that clips share is checked only once."""

    def __init__(self, stages: Stages, lake: Lake) -> None:
        self._stages, self._lake = stages, lake
        self._shared: dict[int, str | None] = {}

    def of(self, clip: Clip) -> str | None:
        """Return the hash, or None if a file is unreadable or so new that its timestamps could miss a change."""
        own = [*filter(None, [clip.video]), *clip.companions]
        if (settings := id(clip.settings)) not in self._shared:
            stated = CODE, clip.settings.model_dump(mode="json")
            self._shared[settings] = _hashed(stated, sorted(files_read(self._stages, clip).difference(own)))
        stored = [self._lake.identity(table, clip.key) for table in (*self._stages, UPDATES.name)]
        shared = self._shared[settings]
        return shared and _hashed([shared, clip.path, vars(clip.metadata), stored], own)


def _hashed(facts: object, files: list[Path]) -> str | None:
    try:
        signatures = {str(file): signature(file) for file in files}
    except OSError:  # An unreadable file must fail only its own clip.
        return None
    return None if any(each and each.is_recent for each in signatures.values()) else fingerprint([facts, signatures])
