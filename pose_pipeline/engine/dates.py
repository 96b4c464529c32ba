"""A quick hash of all that a clip's plan depends on, from file dates alone. While it is the same, so is the plan."""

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
    """For one pass over a study. Clips with the same settings read the same model and SQL, which are looked at once."""

    def __init__(self, stages: Stages, lake: Lake) -> None:
        self._stages, self._lake = stages, lake
        self._shared: dict[int, str | None] = {}

    def of(self, clip: Clip) -> str | None:
        """None if a file is so new that it could change again and keep its dates, or if they cannot be read."""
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
    except OSError:  # It fails its own clip, and no other.
        return None
    return None if any(each and each.is_recent for each in signatures.values()) else fingerprint([facts, signatures])
