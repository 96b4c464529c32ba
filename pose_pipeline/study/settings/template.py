"""The commented `pose.yaml` of a new study, made from the settings' own descriptions."""

import json
import textwrap
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pose_pipeline.study.settings.file import section_of
from pose_pipeline.study.settings.root import StudySettings

_HEAD = """\
# The settings of this study. Each has a default, so this file may stay as it is.
# To change one, remove the `# ` before it and give it a value.
"""


def template(model: str | None = None) -> str:
    """`model` is set as `detector.model`, and everything else keeps its default."""
    text = "\n".join([_HEAD.rstrip(), *_lines(StudySettings, "")]) + "\n"
    return text.replace("  # model:\n", f"  model: {model}\n", 1) if model else text


def _lines(model: type[BaseModel], indent: str) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if not indent:
            yield ""
        yield from textwrap.wrap(
            field.description or "", 100, initial_indent=f"{indent}## ", subsequent_indent=f"{indent}## "
        )
        if field.examples:
            yield f"{indent}# {name}: {json.dumps(field.examples[0])}"
        elif section := section_of(field.annotation):
            yield f"{indent}{name}:"
            yield from _lines(section, indent + "  ")
        else:
            default = to_jsonable_python(field.get_default(call_default_factory=True))
            yield f"{indent}# {name}:" + ("" if default in (None, {}, []) else f" {json.dumps(default)}")
