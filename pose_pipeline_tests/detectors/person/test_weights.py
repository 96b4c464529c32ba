import subprocess
import sys
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.person import weights
from pose_pipeline.detectors.person.runtime import Network
from pose_pipeline.detectors.person.weights import NetworkFile, read_networks, weight_files
from testbed.people import WEIGHTS


def load(path):
    return load_model("person", DetectorOptions(weights=path))


def test_a_bundle_and_a_folder_give_the_same_networks(bundle):
    assert [file.content for file in read_networks(bundle)] == [file.content for file in read_networks(WEIGHTS)]
    assert weight_files(bundle) == [bundle]
    assert [file.name for file in weight_files(WEIGHTS)] == ["pose_detection.tflite", "pose_landmark_full.tflite"]


def test_outputs_are_known_by_shape_and_are_not_changed_by_dropping_the_others(data):
    content = read_networks(WEIGHTS)[1].content
    pixels = np.random.default_rng(0).random((256, 256, 3), np.float32)
    whole = Interpreter(model_content=content)
    whole.allocate_tensors()
    whole.set_tensor(whole.get_input_details()[0]["index"], pixels[None])
    whole.invoke()
    expected = {tuple(each["shape"][1:]): whole.get_tensor(each["index"])[0] for each in whole.get_output_details()}

    model, builder = schema.ModelT.InitFromPackedBuf(content, 0), flatbuffers.Builder()
    model.subgraphs[0].outputs = model.subgraphs[0].outputs[::-1].tolist()
    builder.Finish(model.Pack(builder), b"TFL3")
    shapes = [(195,), (64, 64, 39)]
    found = Network(NetworkFile("reversed", bytes(builder.Output())), "network", (256, 256, 3), shapes)(pixels)
    for shape, output in zip(shapes, found, strict=True):
        np.testing.assert_allclose(output, expected[shape], atol=1e-3)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["pose_detection"], r"pose_landmark\*\.tflite, but it has none"),
        (["pose_detection", "pose_landmark_full", "pose_landmark_lite"], "full.tflite and pose_landmark_lite"),
    ],
)
def test_a_folder_must_hold_one_of_each_network(tmp_path, names, cause):
    for name in names:
        (tmp_path / f"{name}.tflite").touch()
    with pytest.raises(UserError, match=rf"detector\.weights.*{cause}"):
        weight_files(tmp_path)


def test_weights_that_are_absent_or_no_bundle_are_named(tmp_path):
    with pytest.raises(UserError, match=r"pose\.task: no such file.*detector\.weights"):
        load(tmp_path / "pose.task")
    (tmp_path / "pose.task").write_text("<html>Please sign in</html>")
    with pytest.raises(UserError, match=r"pose\.task: this is not a whole \.task bundle.*detector\.weights"):
        load(tmp_path / "pose.task")


def test_a_huge_member_of_a_bundle_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "LARGEST_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "pose.task", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("pose_detector.tflite", "pose_landmarks_detector.tflite"):
            archive.writestr(name, bytes(2000))
    with pytest.raises(UserError, match=r"pose_detector\.tflite.*2,000 bytes"):
        load(tmp_path / "pose.task")


@pytest.mark.parametrize("fault", ["text", "cut short", "the other network"])
def test_a_wrong_network_is_named(data, tmp_path, fault):
    finder, landmarker = (file.content for file in read_networks(WEIGHTS))
    wrong = {"text": b"not a network", "cut short": finder[:100_000], "the other network": landmarker}[fault]
    (tmp_path / "pose_detection.tflite").write_bytes(wrong)
    (tmp_path / "pose_landmark_full.tflite").write_bytes(landmarker)
    with pytest.raises(UserError, match=r"pose_detection\.tflite: this is not BlazePose's person finder"):
        load(tmp_path)


def test_an_option_without_effect_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"detector\.esip has no effect on `person`"):
        load_model("person", DetectorOptions(esip=True, weights=tmp_path))


@pytest.mark.slow
def test_listing_the_weights_is_light_and_a_missing_runtime_gives_the_install_command():
    script = (
        "import sys; import pose_pipeline.detectors.person.weights; print('numpy' in sys.modules);"
        "sys.modules['ai_edge_litert'] = None; import pose_pipeline.detectors.person.detector"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "False"
    assert "UserError" in done.stderr
    assert "pip install ai-edge-litert" in done.stderr.splitlines()[-1]
