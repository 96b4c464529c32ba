"""A change to the code behind a stage must raise its version, or be declared to leave its results the same."""

import ast
import json
import re

import pytest

from pose_pipeline.detectors import loading
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.versions import record
from pose_pipeline_tests.versions.reach import Code, package_source


@pytest.fixture(scope="module")
def source():
    return package_source()


@pytest.fixture(scope="module")
def code(source):
    return Code(source)


@pytest.fixture(scope="module")
def now(code):
    return record.current(code)


def test_no_stage_changed_without_a_decision_on_its_version(code, now):
    recorded = json.loads(record.FILE.read_bytes())
    if names := record.undecided(recorded, now):
        pytest.fail(record.advice(names, code), pytrace=False)
    assert recorded == now, f"a stage is new, gone or has a new version; run: {record.COMMAND}"


def test_modules_that_are_loaded_by_name_are_followed(code):
    reached = {each.module for each in code.reached("detections")}
    assert reached >= {*loading.METHODS.values(), "pose_pipeline.detectors.hog.released"}
    used = {each.module for name in STAGES for each in code.reached(name)}
    loaders = {name for name in used if code.modules[name].imports.keys() & {"import_module", "importlib"}}
    known = {loading.__name__, "pose_pipeline.detectors.plugin"}
    assert loaders == known, "a new loader must spell out its modules' full names, or the digest misses them"


@pytest.mark.parametrize(
    ("module", "named", "spared"),
    [
        ("algorithms.smoothing.evidence", "poses", "detections"),
        ("algorithms.identity.search", "trajectories", "flow_fields"),
        ("algorithms.flow.estimation", "flow_fields", "poses"),
        ("detectors.cascade.detector", "detections", "trajectories"),
        ("formats.video.norpix", "frames", "centres"),
    ],
)
def test_a_changed_constant_names_the_stage_that_uses_it(source, now, module, named, spared):
    tree = ast.parse(source[f"pose_pipeline.{module}"])
    assigned = (node for statement in tree.body if isinstance(statement, ast.Assign) for node in ast.walk(statement))
    next(node for node in assigned if isinstance(node, ast.Constant) and type(node.value) in (int, float)).value += 1
    edited = Code(source | {f"pose_pipeline.{module}": ast.unparse(tree)})
    names = record.undecided(now, record.current(edited))
    assert named in names and spared not in names


def test_comments_docstrings_and_formatting_do_not_count(source, now):
    name = "pose_pipeline.algorithms.smoothing.evidence"
    reworded = "# A new comment.\n" + re.sub(r'"""(?=\w)', '"""Other words. ', ast.unparse(ast.parse(source[name])))
    assert "Other words" in reworded
    assert record.current(Code(source | {name: reworded})) == now


def test_recording_anew_needs_a_higher_version_or_a_statement(now, tmp_path):
    file = tmp_path / "recorded.json"
    lower = {"version": now["frames"]["version"] - 1, "code": "older"}
    file.write_text(before := json.dumps(now | {"poses": now["poses"] | {"code": "older"}, "frames": lower}))
    with pytest.raises(SystemExit, match=r"fresh:\n  poses: pose_pipeline/tables/tracking/poses.py\nRaise"):
        record.main(["--same-results", "labels"], file)
    assert file.read_text() == before
    record.main(["--same-results", "poses"], file)
    assert json.loads(file.read_bytes()) == now
