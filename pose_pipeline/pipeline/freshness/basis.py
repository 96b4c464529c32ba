"""All that a clip's plan goes by, summed up from file dates alone. While that stays the same, so does the plan."""

from contextlib import suppress
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.lake.store import Lake
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.freshness.code import CODE
from pose_pipeline.pipeline.freshness.record import UPDATES
from pose_pipeline.pipeline.freshness.signatures import fingerprint, signature
from pose_pipeline.pipeline.graph import STAGES


def files_read(clip: Clip) -> set[Path]:
    """The files that the clip's stages read."""
    files: set[Path] = set()
    for stage in STAGES.values():
        with suppress(UserError):
            files.update(*stage.files(clip).values())
    return files


class Bases:
    """For one pass over a study. Clips with the same settings read the same model and SQL, which are looked at once."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._shared: dict[int, str | None] = {}

    def of(self, clip: Clip) -> str | None:
        """None if a file is so new that it could change again and keep its dates, or if they cannot be read."""
        own = [*filter(None, [clip.video]), *clip.companions]
        if (settings := id(clip.settings)) not in self._shared:
            stated = CODE, clip.settings.model_dump(mode="json")
            self._shared[settings] = _summed_up(stated, sorted(files_read(clip).difference(own)))
        stored = [self._lake.identity(table, clip.key) for table in (*STAGES, UPDATES.name)]
        shared = self._shared[settings]
        return shared and _summed_up([shared, clip.path, vars(clip.metadata), stored], own)


def _summed_up(facts: object, files: list[Path]) -> str | None:
    try:
        signatures = {str(file): signature(file) for file in files}
    except OSError:  # It fails its own clip, and no other.
        return None
    return None if any(each and each.is_recent for each in signatures.values()) else fingerprint([facts, signatures])
