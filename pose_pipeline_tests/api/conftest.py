import pytest

from pose_pipeline.demo.study import render_clip


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A folder of four rendered videos of three frames, each with a `.labels.csv`."""
    folder = tmp_path_factory.mktemp("labelled")
    for seed in range(4):
        render_clip(folder / f"{seed}.mp4", seed, frames=3, size=(320, 240), predicted=False)
    return folder
