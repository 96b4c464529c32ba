import zipfile

import pytest

from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.person.weights import weight_files
from testbed.people import WEIGHTS


@pytest.fixture(scope="session")
def person(data):
    return load_model("person", DetectorOptions(weights=WEIGHTS))


@pytest.fixture(scope="session")
def bundle(data, tmp_path_factory):
    """The test weights in a zip, under the names that they have in Google's bundles."""
    path = tmp_path_factory.mktemp("bundle") / "pose.task"
    with zipfile.ZipFile(path, "w") as archive:
        for file, name in zip(weight_files(WEIGHTS), ("pose_detector", "pose_landmarks_detector"), strict=True):
            archive.write(file, f"{name}.tflite")
    return path
