"""A lab's own detectors, as pose.yaml names them: a real ONNX network that finds coloured spots, and Python files."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.formats.video import write_video
from pose_pipeline.study.study import Study
from pose_pipeline.tables.ingest.detector import build_detector
from pose_pipeline_tests.studies import configure, rows, update

POSES = np.array([[(30.3, 40.6), (52.8, 44.1), (70.2, 57.7)], [(190.5, 120.2), (171.4, 101.9), (150.6, 99.3)]])
ONNX = {"keypoints": ["red", "green", "blue"], "mean": 0, "std": 255, "alignment": "centre"}


def spots(poses, height=0.9):
    y, x = np.indices((160, 240))
    squares = (x[..., None, None] - poses[..., 0]) ** 2 + (y[..., None, None] - poses[..., 1]) ** 2
    return (255 * (height * np.nan_to_num(np.exp(-squares / 72))).max(axis=2)).astype(np.uint8)


def save_network(path, shape, last=False, pool=4, logits=False):
    """Each colour, pooled, is one keypoint's heatmap."""
    steps = [("AveragePool", [], {"kernel_shape": [pool] * 2, "strides": [4, 4], "pads": [pool % 2] * 4})]
    if last:
        steps = [("Transpose", [], {"perm": [0, 3, 1, 2]}), *steps, ("Transpose", [], {"perm": [0, 2, 3, 1]})]
    if logits:
        steps += [("Mul", ["eight"], {}), ("Sub", ["five"], {})]
    nodes = [
        helper.make_node(op, [f"t{n}", *more], [f"t{n + 1}"], **given) for n, (op, more, given) in enumerate(steps)
    ]
    ends = [
        [helper.make_tensor_value_info(name, 1, sides)] for name, sides in (("t0", shape), (f"t{len(steps)}", None))
    ]
    constants = [numpy_helper.from_array(np.float32(value), name) for name, value in (("eight", 8), ("five", 5))]
    graph = helper.make_graph(nodes, "spots", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


@pytest.fixture
def folder(tmp_path):
    write_video(tmp_path / "recordings/a.mp4", (spots(POSES + frame) for frame in range(12)), 30)
    save_network(tmp_path / "net.onnx", [1, 3, "height", "width"])
    return tmp_path


def detector(folder, **settings):
    configure(folder, detector=settings)
    return build_detector(*Study(folder).clips.values(), threads=1)


def in_order(found):
    return found.points[np.argsort(found.points[:, 0, 0])]


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        ({"shape": [1, 3, "height", "width"]}, {}),
        ({"shape": [1, 3, 192, 160]}, {}),
        ({"shape": ["n", "height", "width", 3], "last": True}, {"input_size": [320, 320]}),
        ({"shape": [1, 3, "height", "width"], "pool": 3}, {"alignment": "corner"}),
        ({"shape": [1, 3, "height", "width"], "logits": True}, {"values": "logits"}),
    ],
)
def test_a_network_gives_each_subjects_keypoints_within_a_cell(folder, network, settings):
    save_network(folder / "net.onnx", **network)
    found = detector(folder, model="net.onnx", onnx=ONNX | settings).subjects(spots(POSES))
    assert in_order(found) == pytest.approx(POSES, abs=0.4)


def test_a_hidden_keypoint_is_not_taken_from_another_subject(folder):
    made = detector(folder, model="net.onnx", onnx=ONNX | {"colour_order": "bgr"})
    for hidden in range(3):
        poses = POSES.copy()
        poses[0, hidden] = np.nan
        assert made.detect(spots(poses)[..., ::-1]).points == pytest.approx(poses[::-1], abs=0.4, nan_ok=True)
    assert len(made.detect(np.zeros((160, 240, 3), np.uint8))) == 0


def test_a_second_peak_is_another_candidate_and_esip_prefers_the_one_that_lasts(folder):
    decoy = np.array([[(np.nan, np.nan), (np.nan, np.nan), (70, 25)]])
    frames = [np.maximum(spots(POSES[:1], 0.7), spots(decoy, 0.9)), spots(POSES[:1], 0.7)]
    for esip, expected in ((None, [25, 57.7]), (True, [57.7, 25])):
        found = next(detector(folder, model="net.onnx", onnx=ONNX, esip=esip).detect_video(frames, NO_FLOW))
        assert found.points[:, 2, 1] == pytest.approx(expected, abs=0.4)


def test_a_study_runs_a_network(folder):
    configure(folder, detector={"model": "net.onnx", "onnx": ONNX})
    update(folder)
    found = rows(folder, "SELECT avg(x - frame), count(*) FROM poses WHERE keypoint = 'red' GROUP BY track ORDER BY 1")
    assert np.array(found) == pytest.approx(np.array([(30.3, 12), (190.5, 12)]), abs=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"onnx": None}, "needs `onnx:`"),
        ({"onnx": ONNX | {"keypoints": ["a", "b"]}}, "each of the 2"),
        ({"onnx": ONNX | {"keypoints": ["a", "a", "b"]}}, "listed twice"),
        ({"onnx": ONNX | {"std": 1}}, "not from 0 to 1"),
        ({"onnx": ONNX | {"mean": [1, 2]}}, "each of its 3 channels"),
        ({"onnx": ONNX | {"output": "maps"}}, "one of: t1"),
        ({"enlarge": 2}, "enlarge has no effect"),
        ({"model": "recordings/a.mp4"}, "`onnx` has no effect"),
    ],
)
def test_a_network_that_is_wrongly_described_is_refused(folder, settings, message):
    with pytest.raises(UserError, match=message):
        detector(folder, **({"model": "net.onnx", "onnx": ONNX} | settings)).detect(spots(POSES))


OWN = """
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

class Own:
    skeleton = Skeleton(("a", "b"))

    def __init__(self, x=0, height=None):
        self.x, self.y = x, float(height.read_text()) if height else 0

    def detect(self, image):
        return Candidates.of([[(self.x, self.y), (image.shape[1] / 2, 50)]])
"""


def test_a_python_detector_runs_again_when_its_code_or_its_files_change(folder):
    configure(folder, detector={"python": "own.py:Own", "arguments": {"x": 7}, "reads": {"height": "y.txt"}})
    for code, y, expected in (
        (OWN, "20", (7, 20)),
        (OWN, "30", (7, 30)),
        (OWN.replace("= x,", "=-x,"), "30", (-7, 30)),
    ):
        (folder / "own.py").write_text(code)
        (folder / "y.txt").write_text(y)
        update(folder)
        assert rows(folder, "SELECT DISTINCT x, y FROM detections WHERE keypoint = 'a'") == [expected]
    assert not update(folder)


def test_a_python_detector_may_be_an_installed_module(folder, monkeypatch):
    (folder / "installed_detector.py").write_text(OWN)
    monkeypatch.syspath_prepend(folder)
    assert detector(folder, python="installed_detector:Own").detect(spots(POSES)).points[0, 1, 0] == 120
    with pytest.raises(UserError, match="no module 'own' is installed"):
        detector(folder, python="own:Own")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("/ 2", "/ 0", r"ZeroDivisionError.*line 12 of .*own.py"),
        ("class Own", "class Other", "no attribute 'Own'"),
        ("Candidates.of", "list", "must give Candidates, not list"),
        ('"b")', '"b", "c")', "2 keypoints, and its skeleton 3"),
        ("Skeleton((", "list((", "must be a Skeleton"),
        (
            "    def detect(",
            "    def detect_video(self, images, flow):\n        return []\n    def detect(",
            "each frame",
        ),
    ],
)
def test_a_faulty_python_detector_is_named(folder, old, new, message):
    (folder / "own.py").write_text(OWN.replace(old, new))
    with pytest.raises(UserError, match=message):
        list(detector(folder, python="own.py:Own").detect_video([spots(POSES)], NO_FLOW))
