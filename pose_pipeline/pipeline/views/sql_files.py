"""The SQL files: those that ship with the package, and a study's own, which replace any of the same name."""

from functools import lru_cache
from pathlib import Path

from pose_pipeline.lake.views import View
from pose_pipeline.pipeline.freshness.signatures import Signature, signature

_PACKAGE = Path(__file__).parents[2]
BUILT_IN = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"
"""A wheel holds the checkout's `sql/` inside the package."""


def sql_views(study_folder: Path) -> dict[str, View]:
    """By lower-case name."""
    files = (*sorted(BUILT_IN.glob("*/[!.]*.sql")), *sorted((study_folder / "sql").glob("[!.]*.sql")))
    return {file.stem.lower(): _read(file, signature(file)) for file in files}


@lru_cache(maxsize=1024)
def _read(file: Path, _as_of: Signature | None) -> View:
    return View.read(file)
