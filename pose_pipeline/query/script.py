"""The study's views as a script, `lake/views.sql`, for DuckDB's own shell, R, or any other client."""

import glob
from dataclasses import replace
from pathlib import Path

from pose_pipeline.core.files import replacing
from pose_pipeline.lake.views import literal
from pose_pipeline.query.connection import study_views
from pose_pipeline.study.study import Study

_HEAD = """\
-- The views of this study, with its settings and metadata. `pose-pipeline run` writes this file again when they change.
-- Paths start from the study's folder: work there, or first run  SET file_search_path = '/path/to/study';
"""


def write_views_script(study: Study) -> Path:
    """Bring the script up to date. It names no place outside the study, so it moves with it."""
    absolute = literal(glob.escape(study.lake.root.as_posix())).removesuffix("'")
    views = study_views(study)
    movable = (
        replace(view, sql=view.sql.replace(f"read_parquet({absolute}/", "read_parquet('lake/")) for view in views
    )
    script = "\n".join([_HEAD, *(view.statement() + "\n" for view in movable)]).encode()
    file = study.lake.root / "views.sql"
    if not file.exists() or file.read_bytes() != script:
        with replacing(file) as partial:
            partial.write_bytes(script)
    return file
