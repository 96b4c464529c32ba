"""Reading `pose.yaml`, and choosing the settings that apply to a recording."""

from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from pose_pipeline.core.errors import UserError
from pose_pipeline.study.settings.root import Settings, StudySettings
from pose_pipeline.study.settings.section import Section

Model = TypeVar("Model", bound=Settings)


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._given = _read_yaml(path) if path.exists() else {}
        self.study = self._validate(StudySettings, self._given)
        self._by_patterns: dict[tuple[str, ...], Settings] = {(): self.study}
        for pattern in self.study.recordings:
            if self._overridden((pattern,)).analysis.factors != self.study.analysis.factors:
                raise UserError(f"{path}: recordings: {pattern}: analysis.factors can only be set for the whole study")
        self._check_shelters()

    def for_recording(self, path: str) -> Settings:
        """The study's settings, overridden by each entry of `recordings:` that matches, in the file's order."""
        return self._overridden(tuple(pattern for pattern in self.study.recordings if matches(path, pattern)))

    def _check_shelters(self) -> None:
        """A shelter may be a zone of only some recordings, but a name that is no zone at all is a mistake."""
        zones = dict.fromkeys(zone for settings in self._by_patterns.values() for zone in settings.zones)
        for settings in self._by_patterns.values():
            if unknown := [name for name in settings.analysis.shelters or () if name not in zones]:
                known = f"the zones are {', '.join(zones)}" if zones else "there are no zones"
                raise UserError(f"{self.path}: analysis.shelters names {unknown[0]!r}, but {known}")

    def _overridden(self, patterns: tuple[str, ...]) -> Settings:
        if patterns not in self._by_patterns:
            given = {key: value for key, value in self._given.items() if key in Settings.model_fields}
            for pattern in patterns:
                for key, value in self.study.recordings[pattern].items():
                    # The arena is replaced whole, since merging its keys would give two shapes.
                    merge = isinstance(value, dict) and isinstance(given.get(key), dict) and key != "arena"
                    given[key] = given[key] | value if merge else value
            self._by_patterns[patterns] = self._validate(Settings, given, f"recordings: {', '.join(patterns)}: ")
        return self._by_patterns[patterns]

    def _validate(self, model: type[Model], given: object, place: str = "") -> Model:
        try:
            return model.model_validate(given)
        except ValidationError as error:
            problems = "; ".join(_describe(model, problem) for problem in error.errors())
            raise UserError(f"{self.path}: {place}{problems}") from error


def matches(path: str, pattern: str) -> bool:
    """Whether `pattern` is the path, a folder above it, or fits it with `*` and `?` as wildcards."""
    pattern = pattern.replace("\\", "/").replace("[", "[[]").rstrip("/")
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


class _UniqueKeyLoader(yaml.SafeLoader):
    """YAML would silently keep only the last of two equal keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in list(node.value):
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if earlier := seen.get(key.value):
                    if not _is_blank(earlier[1]):  # `init` writes each section's heading with nothing under it.
                        line = earlier[0].start_mark.line + 1
                        problem = f"{key.value!r} is given twice; join it to the one on line {line}"
                        raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                    node.value.remove(earlier)
                seen[key.value] = key, value
                key.tag = "tag:yaml.org,2002:str"  # A folder called 2024-01-05 or 007 is a name.
        return super().construct_mapping(node, deep)


def _is_blank(node: yaml.Node) -> bool:
    if isinstance(node, yaml.MappingNode):
        return all(_is_blank(value) for _, value in node.value)
    return node.tag == "tag:yaml.org,2002:null"


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _UniqueKeyLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def section_of(annotation: Any) -> type[Section] | None:
    """The section that a field holds, if it holds one."""
    options = (annotation, *get_args(annotation))
    return next((each for each in options if isinstance(each, type) and issubclass(each, Section)), None)


def _describe(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "model_type":
        return f"{key or 'the file'} must hold `key: value` lines (with a space after the colon)"
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}"
    for name in problem["loc"][:-1]:
        if name in model.model_fields:
            model = section_of(model.model_fields[name].annotation) or model
    close = get_close_matches(str(problem["loc"][-1]).lower(), model.model_fields, n=1)
    hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(model.model_fields)}"
    return f"unknown key {key} ({hint})"
