"""The docstrings of what `pose_pipeline` exports: their sections, their examples, and the page made from them."""

import doctest
import inspect
import re
import shutil

import pytest

import pose_pipeline
from docs import write_api

EXPORTED = {name: getattr(pose_pipeline, name) for name in pose_pipeline.__all__}
FUNCTIONS = [name for name, each in EXPORTED.items() if inspect.isfunction(each)]
SLOW = ("run", "train")


def examples_of(name):
    """Those of its methods too. They get only the imports that the reference page states."""
    imports = {}
    exec(re.search(r"```python\n(.*?)```", write_api.INTRODUCTION, re.DOTALL)[1], imports)
    thing = EXPORTED[name]
    documented = [thing, *(write_api.own_methods(thing) if inspect.isclass(thing) else ())]
    parser = doctest.DocTestParser()
    found = (
        parser.get_doctest(each.__doc__ or "", dict(imports), each.__qualname__, None, None) for each in documented
    )
    return [each for each in found if each.examples]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in EXPORTED if examples_of(name)]
)
def test_the_examples_print_what_they_show(name, study, labelled, tmp_path, monkeypatch):
    for number, examples in enumerate(examples_of(name)):
        folder, report = tmp_path / str(number), []
        shutil.copytree(study, folder / "maze")
        shutil.copytree(labelled, folder / "labelled")
        monkeypatch.chdir(folder)
        failed, attempted = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
        assert attempted and not failed, "".join(report)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_each_parameter_and_its_result_and_has_an_example(name):
    sections = write_api.sections(EXPORTED[name])
    assert sections.keys() >= {"Parameters", "Returns", "Examples"} and ">>>" in sections["Examples"]
    described = [
        each for names, _, about in write_api.entries(sections["Parameters"]) if about for each in names.split(", ")
    ]
    assert described == list(inspect.signature(EXPORTED[name]).parameters)


def test_the_reference_page_is_current():
    assert write_api.PAGE.read_text(encoding="utf-8") == write_api.page(), "run: python -m docs.write_api"
