"""Small real studies for tests, and the ways to drive them."""

import subprocess
import sys
import warnings
from pathlib import Path

import yaml

from pose_pipeline import connect
from pose_pipeline.demo.study import render_clip
from pose_pipeline.engine.update import update_clip
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES


def add_clip(study, path, seed=0, **options):
    """Render a short video of two mice with predictions beside it, and return their true poses."""
    options = {"frames": 30, "size": (320, 240), "labelled": False} | options
    return render_clip(Path(study) / "recordings" / path, seed, **options)


def configure(study, **settings):
    (Path(study) / "pose.yaml").write_text(yaml.safe_dump(settings))


def update(study, *tables):
    """Bring every clip up to date in this process, without Dagster. Returns the (path, table) pairs computed."""
    opened, computed = Study(study), set()
    for clip in opened.all_clips:
        if clip.key not in opened.paths:  # Its tables have followed it to a new name.
            continue
        for outcome in update_clip(STAGES, opened, clip.key, *([tables] if tables else [])):
            if outcome.error:
                raise outcome.error
            if outcome.seconds is not None:
                computed.add((clip.path, outcome.table))
    return computed


def rows(study, query):
    with warnings.catch_warnings(action="ignore", category=UserWarning), connect(study) as connection:
        return connection.sql(query).fetchall()


def command(*arguments, **options):
    """Run `pose-pipeline` in a process of its own."""
    line = [sys.executable, "-m", "pose_pipeline", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def written(study):
    """When each (clip key, table) file was written."""
    files = (Path(study) / "lake").glob("*/clip=*/*.parquet")
    return {(file.parent.name[5:], file.parents[1].name): file.stat().st_mtime_ns for file in files}


def contents(study):
    """The rows of each (clip key, table), leaving out files that stand in for a withdrawn result."""
    lake = Study(study).lake
    stored = {(key, table): lake.open(table, key) for key, table in written(study) if table in STAGES}
    return {place: table.read() for place, table in stored.items() if table.stamp.fingerprint}


def states(study):
    return dict(rows(study, "SELECT path, state FROM clip_status"))
