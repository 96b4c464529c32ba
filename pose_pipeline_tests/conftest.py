import os
import shutil

import pytest
from hypothesis import settings

from pose_pipeline_tests.studies import add_clip, update
from testbed.paths import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public labelled data. Tests that need it skip without it, except in CI."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no data at {DATA}; set POSE_PIPELINE_DATA")
    return DATA


@pytest.fixture(scope="session")
def _computed_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("computed")
    add_clip(folder, "a.mp4")
    add_clip(folder, "day 2/b.mp4", seed=1)
    update(folder)
    return folder


@pytest.fixture
def study(_computed_study, tmp_path):
    """A study of two short clips, `a.mp4` and `day 2/b.mp4`, with every table fresh."""
    return shutil.copytree(_computed_study, tmp_path / "study")
