"""Which views and macros some SQL uses, according to DuckDB's parser. Names are given in lower case."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# These table functions take values. The arguments of any other, such as `query_table` or a macro, may name a view.
_TAKE_VALUES = {"unnest", "range", "generate_series", "repeat", "json_each", "json_tree"}


class Dependencies(NamedTuple):
    relations: list[str]
    """The tables and views that it reads, without its own CTEs."""
    functions: list[str]
    """The functions and macros that it calls."""


@cache
def dependencies(sql: str) -> Dependencies:
    """Find the dependencies of a query, or of CREATE MACRO statements.

    In SQL that does not parse, every word counts. Its error is reported when the view is created.
    """
    try:
        found = {use for query, parameters in _queries(sql) for use in _uses(_parsed(query), set(), parameters)}
    except (ValueError, RecursionError):
        found = {(kind, word) for word in words_in(sql) for kind in Dependencies._fields}
    return Dependencies(*(sorted(name for of, name in found if of == kind) for kind in Dependencies._fields))


def words_in(sql: str) -> set[str]:
    """List the words that could name a view or macro. A string literal counts only after an opening bracket."""
    tokens = pairwise(["", *(token.strip().lower() for token in _tokens(sql))])
    return {token.strip("\"'") for before, token in tokens if before == "(" or not token.startswith("'")}


def _tokens(sql: str) -> list[str]:
    """Each token that is not a comment, with the white space that follows it."""
    import duckdb

    text = sql.encode()  # DuckDB's offsets count bytes.
    return [
        text[start:end].decode() + (" " if following == duckdb.token_type.comment else "")
        for (start, kind), (end, following) in pairwise([*duckdb.tokenize(sql), (len(text), None)])
        if kind != duckdb.token_type.comment
    ]


def _queries(sql: str) -> Iterator[tuple[str, set[str]]]:
    """Each statement as a query, with its parameters. DuckDB gives the syntax tree of a SELECT, but not of a macro."""
    for is_end, statement in groupby(_tokens(sql), lambda token: token.strip() == ";"):
        tokens = list(statement)
        words = [token.strip().lower().strip('"') for token in tokens]
        if words[0] == "create":
            body = words.index("as") + 1
            query = tokens[body + 1 :] if words[body : body + 1] == ["table"] else ["SELECT (", *tokens[body:], ")"]
            yield "".join(query), {word for before, word in pairwise(words[:body]) if before in ("(", ",")}
        elif not is_end:
            yield "".join(tokens), set()


def _parsed(query: str) -> Any:
    quoted = query.replace("'", "''")  # Binding a parameter would make DuckDB import pandas.
    with _parser().cursor() as cursor:
        tree = json.loads(cursor.sql(f"SELECT json_serialize_sql('{quoted}')").fetchall()[0][0])
    if tree["error"]:
        raise ValueError(tree["error_message"])
    return tree["statements"]


@cache
def _parser() -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1})


def _uses(node: Any, ctes: set[str], parameters: set[str], argument_of: str = "") -> Iterator[tuple[str, str]]:
    """The (kind, name) of each use in a syntax tree. The `ctes` and a macro's `parameters` are not views."""
    if isinstance(node, list):
        for child in node:
            yield from _uses(child, ctes, parameters, argument_of)
    if not isinstance(node, dict):
        return
    if "cte_map" in node:
        argument_of = ""
        for cte in node["cte_map"]["map"]:  # A CTE hides the view of its name only after its own definition.
            yield from _uses(cte["value"], ctes, parameters)
            ctes = ctes | {cte["key"].lower()}
    relation = []
    match node:
        case {"type": "RECURSIVE_CTE_NODE", "cte_name": name}:
            ctes = ctes | {name.lower()}
        case {"type": "TABLE_FUNCTION", "function": {"function_name": name}}:
            argument_of = "" if name.lower() in _TAKE_VALUES else name.lower()
        case {"function_name": name}:
            yield "functions", name.lower()
        case {"type": "BASE_TABLE", "qualified_name": {"path": path}}:
            relation = path
        case {"type": "COLUMN_REF", "column_names": path} if argument_of and path[0].lower() not in parameters:
            relation = path
        case {"literal": {"kind": "STRING", "text": text}} if argument_of == "query":
            yield from _uses(_parsed(text), ctes, parameters)
        case {"literal": {"kind": "STRING", "text": text}} if argument_of:
            relation = text.replace('"', "").split(".")
    if relation and ".".join(relation).lower() not in ctes:
        yield "relations", relation[-1].lower()
    yield from _uses([child for key, child in node.items() if key != "cte_map"], ctes, parameters, argument_of)
