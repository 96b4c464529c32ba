"""The definitions that a stage can reach, and their digest. The source is parsed and never run, so machines agree.

A definition is a function, class or assignment at the top of a module. It reaches every definition that it names, and
all of any module whose full name it holds as text, which is how detectors are loaded.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pose_pipeline

PACKAGE = "pose_pipeline"
ENGINE = f"{PACKAGE}.engine"
"""It decides when a stage computes, and not what, so it is left out."""
HANDED_OVER = tuple(
    f"{PACKAGE}.{name}" for name in ("study.clip", "study.settings", "study.recordings.metadata", "lake.store")
)
"""A stage is handed objects of these modules. It reaches those of their methods whose names it uses as attributes.

Their fields are left out, because the values that a stage reads are already in its fingerprint.
"""
ON_IMPORT = "<on import>"
"""The name for a module's statements that define nothing. They count as soon as anything in the module does."""
_DESCRIPTION_AT = {"Table": 1, "Column": 2}
_ANNOTATIONS = ("annotation", "returns")


class Definition(NamedTuple):
    module: str
    name: str


class _Module(NamedTuple):
    definitions: dict[str, list[ast.stmt]]
    imports: dict[str, set[str]]
    """The dotted names that each local name is imported from, anywhere in the module."""


def package_source() -> dict[str, str]:
    """Each module's text by its dotted name."""
    root = Path(pose_pipeline.__file__).parent
    return {
        ".".join((PACKAGE, *file.relative_to(root).with_suffix("").parts)).removesuffix(".__init__"): text
        for file in root.rglob("*.py")
        if (text := file.read_text(encoding="utf-8"))
    }


class Code:
    def __init__(self, source: Mapping[str, str]) -> None:
        self.modules = {name: _parsed(text) for name, text in source.items()}
        self._methods = defaultdict(list)
        for module in (name for name in self.modules if name.startswith(HANDED_OVER)):
            for name in self.modules[module].definitions:
                if "." in name:
                    self._methods[name.partition(".")[2]].append(Definition(module, name))
        self._uses = cache(self._find_uses)

    def stage_module(self, table: str) -> str:
        """The module under `tables` that is named after the table and defines its `STAGE`."""
        (found,) = (
            name
            for name, module in self.modules.items()
            if name.startswith(f"{PACKAGE}.tables.") and name.endswith(f".{table}") and "STAGE" in module.definitions
        )
        return found

    def reached(self, table: str) -> set[Definition]:
        found, waiting = set(), [Definition(self.stage_module(table), "STAGE")]
        while waiting:
            if (each := waiting.pop()) not in found:
                found.add(each)
                waiting += [use for use in self._uses(each) if isinstance(use, Definition)]
        return found

    def digest(self, table: str) -> str:
        parts = [
            (*each, [*map(_text, self._statements(each))], sorted(map(str, self._uses(each))))
            for each in sorted(self.reached(table))
        ]
        # A module's fitted parameters lie beside it.
        modules = sorted({each.module for each in self.reached(table)})
        files = (Path(pose_pipeline.__file__).parents[1] / f"{name.replace('.', '/')}.npz" for name in modules)
        fitted = b"".join(file.read_bytes() for file in files if file.exists())
        return hashlib.sha256(ascii(parts).encode() + fitted).hexdigest()[:16]

    def _statements(self, definition: Definition) -> list[ast.stmt]:
        return self.modules[definition.module].definitions[definition.name]

    def _find_uses(self, definition: Definition) -> set[Definition | str]:
        """Our definitions that it uses, and the dotted names of what it uses from libraries."""
        module, uses = definition.module, set()
        if ON_IMPORT in self.modules[module].definitions:
            uses.add(Definition(module, ON_IMPORT))
        for kind, name in (each for statement in self._statements(definition) for each in _mentions(statement)):
            if kind == "attribute":
                uses.update(self._methods.get(name, ()))
            elif kind == "text":
                uses.update(self._resolve(name) if name in self.modules else ())
            elif kind == "value":
                uses.update(self._resolve(f"{module}.{name}"))
            else:
                types = (each for each in self._resolve(f"{module}.{name}") if isinstance(each, Definition))
                uses.update(each for each in types if not each.module.startswith(HANDED_OVER))
        return uses

    def _resolve(self, dotted: str) -> Iterator[Definition | str]:
        """What a dotted name stands for, through any imports. A module stands for all that it defines."""
        module, *rest = dotted.split(".")
        if module != PACKAGE:
            yield dotted
            return
        while rest and f"{module}.{rest[0]}" in self.modules:
            module += f".{rest.pop(0)}"
        if module.startswith(ENGINE):
            return
        definitions, imports = self.modules[module]
        for name in rest[:1] or [*definitions, *imports]:
            if name in definitions:
                yield Definition(module, name)
            for origin in imports.get(name, ()):
                yield from self._resolve(".".join([origin, *rest[1:]]))


@cache
def _parsed(text: str) -> _Module:
    tree, definitions, imports = ast.parse(text), defaultdict(list), defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level and node.names[0].name != "*", "relative and star imports cannot be followed"
            for alias in node.names:
                imports[alias.asname or alias.name].add(f"{node.module}.{alias.name}")
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imports[alias.asname or top].add(alias.name if alias.asname else top)
    for statement in _WithoutProse().visit(tree).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            definitions[statement.name].append(statement)
            for method in statement.body if isinstance(statement, ast.ClassDef) else ():
                if isinstance(method, ast.FunctionDef):
                    definitions[f"{statement.name}.{method.name}"].append(method)
        elif not (isinstance(statement, ast.If) and not statement.body and not statement.orelse):
            stored = (each for each in ast.walk(statement) if isinstance(getattr(each, "ctx", None), ast.Store))
            for name in {each.id if isinstance(each, ast.Name) else ON_IMPORT for each in stored} or {ON_IMPORT}:
                definitions[name].append(statement)
    return _Module(dict(definitions), dict(imports))


class _WithoutProse(ast.NodeTransformer):
    """Drops imports, docstrings, the wording of errors, and the descriptions of tables and columns."""

    def visit_Import(self, node):
        return None

    visit_ImportFrom = visit_Import

    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node):
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, None)

    def visit_Call(self, node):
        if place := _DESCRIPTION_AT.get(getattr(node.func, "id", None)):
            del node.args[place : place + 1]
        return self.generic_visit(node)


def _mentions(node: ast.AST, kind: str = "value") -> Iterator[tuple[str, str]]:
    """Each dotted name that is used as a `value` or a `type`, each `attribute`, and each `text` that names a module."""
    attributes = []
    while isinstance(node, ast.Attribute):
        yield "attribute", node.attr
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield kind, ".".join([node.id, *attributes])
    elif isinstance(node, ast.Constant) and str(node.value).startswith(f"{PACKAGE}."):
        yield "text", node.value.partition(":")[0]
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from _mentions(child, "type" if field in _ANNOTATIONS else kind)


@cache
def _text(statement: ast.stmt) -> str:
    """As `ast.dump`, without the empty fields and empty pieces of f-strings in which Python's versions differ."""

    def plain(node):
        if isinstance(node, list):
            return [*map(plain, node)]
        if isinstance(node, ast.JoinedStr):
            return ["JoinedStr", *(plain(each) for each in node.values if getattr(each, "value", None) != "")]
        if isinstance(node, ast.AST):
            fields = sorted((name, value) for name, value in ast.iter_fields(node) if value not in (None, []))
            return [type(node).__name__, *((name, plain(value)) for name, value in fields)]
        return node

    return ascii(plain(statement))
