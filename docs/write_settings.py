"""Rewrites the tables of settings.md from the settings' own descriptions: `python -m docs.write_settings`."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pose_pipeline.study.settings.file import section_of
from pose_pipeline.study.settings.root import StudySettings

PAGE = Path(__file__).with_name("settings.md")
HEADING = "## Every key\n"


def rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        description = (field.description or "").replace("|", "\\|")
        if section := section_of(field.annotation):
            yield f"| **`{prefix}{name}`** | | {description} |"
            yield from () if field.examples else rows(section, f"{prefix}{name}.")
        else:
            default = None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
            shown = "" if default in (None, {}, []) else f"`{json.dumps(default)}`"
            yield f"| `{prefix}{name}` | {shown} | {description} |"


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    return "\n".join([introduction + HEADING, "| key | default | meaning |", "|---|---|---|", *rows(StudySettings), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
