"""Rewrites python.md from the docstrings of what `pose_pipeline` exports: `python -m docs.write_api`."""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import pose_pipeline

PAGE = Path(__file__).with_name("python.md")
INTRODUCTION = """\
# Python

Every name in this table is imported from `pose_pipeline`. `python -m docs.write_api` makes this page from their
docstrings.

The examples run as tests. They assume these imports, and a working folder with two things in it. `maze` is a study
whose two clips, `a.mp4` and `day 2/b.mp4`, are up to date. `labelled` holds videos with `.labels.csv` files.

```python
from pathlib import Path

import numpy as np

from pose_pipeline import *
```
"""
LISTS = ("Parameters", "Attributes", "Returns", "Raises")


def sections(thing: Any) -> dict[str, str]:
    """A NumPy-style docstring's text by heading. What comes before the first heading is under ""."""
    first, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return {"": first.strip()} | {heading: text.strip() for heading, text in zip(rest[::2], rest[1::2], strict=True)}


def entries(text: str) -> list[tuple[str, str, str]]:
    """The name, type and description of each entry of a section such as Parameters."""
    found = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n +.*)*)", text, flags=re.MULTILINE)
    return [(name, kind, " ".join(description.split())) for name, kind, description in found]


def call(function: Any) -> str:
    """Its parameters and their defaults as the source has them, without annotations."""
    arguments = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{function.__name__}({re.sub(r'=lambda [^:]*: None', '=silent', ast.unparse(arguments))})"


def result_types(annotation: Any) -> Iterator[type]:
    """The package's own classes with listed attributes that an annotation leads to, unless they are exported."""
    for inner in get_args(annotation):
        yield from result_types(inner)
    is_ours = dataclasses.is_dataclass(annotation) and annotation.__module__.startswith("pose_pipeline.")
    if is_ours and annotation.__name__ not in pose_pipeline.__all__ and "Attributes" in sections(annotation):
        yield annotation
        for field in dataclasses.fields(annotation):
            yield from result_types(field.type)


def paragraphs(thing: Any, level: str = "##") -> Iterator[str]:
    yield f"{level} `{thing.__name__}`"
    if inspect.isfunction(thing):
        yield "```text\n" + textwrap.fill(call(thing), 116, subsequent_indent="    ") + "\n```"
    for heading, text in sections(thing).items():
        if heading:
            yield f"**{heading}**"
        if heading in LISTS:
            yield "\n".join(
                f"- `{name}`{kind and f' ({kind})'}{about and f': {about}'}" for name, kind, about in entries(text)
            )
        else:
            yield from (f"```pycon\n{part}\n```" if part.startswith(">>>") else part for part in text.split("\n\n"))
    if inspect.isfunction(thing):
        for result in result_types(thing.__annotations__.get("return")):
            yield from paragraphs(result, "###")
    elif methods := [each for each in own_methods(thing) if each.__doc__]:
        yield "**Methods**"
        yield "\n".join(f"- `{call(each)}`: {' '.join(sections(each)[''].split())}" for each in methods)


def own_methods(cls: type) -> list[Any]:
    members = (getattr(each, "__func__", each) for name, each in vars(cls).items() if not name.startswith("_"))
    return [each for each in members if inspect.isfunction(each) and inspect.unwrap(each).__module__ == cls.__module__]


def page() -> str:
    exported = {name: getattr(pose_pipeline, name) for name in pose_pipeline.__all__}
    index = [
        f"| [`{name}`](#{name.lower()}) | {sections(each)[''].splitlines()[0]} |" for name, each in exported.items()
    ]
    table = "\n".join(["| name | summary |", "|---|---|", *index])
    return (
        "\n\n".join([INTRODUCTION.strip(), table, *(part for each in exported.values() for part in paragraphs(each))])
        + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
