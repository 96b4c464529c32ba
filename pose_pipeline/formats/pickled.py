"""The plain values in a pickle. Its opcodes are read as data, so nothing that it names is imported or run."""

import pickletools
from typing import Any

OBJECT = object()
"""Stands in for each value that only running the pickle could make."""

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = ("INT", "LONG", "FLOAT", "STRING", "UNICODE", "BYTES")


def plain_values(pickled: bytes) -> Any:
    """Numbers, text, dictionaries and lists, which also stand for tuples. A malformed pickle raises `ValueError`."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    try:
        for opcode, argument, _ in pickletools.genops(pickled):
            name, wanted = opcode.name, opcode.stack_before
            if name == "MARK":
                marks.append(len(stack))
            elif name == "MEMOIZE" or name.endswith("PUT"):
                memo[len(memo) if argument is None else argument] = stack[-1]
            elif name.endswith("GET"):
                stack.append(memo[argument])
            elif name == "STOP":
                return stack.pop()
            else:
                has_mark = pickletools.markobject in wanted
                start = marks.pop() - wanted.index(pickletools.markobject) if has_mark else len(stack) - len(wanted)
                stack[start:] = [_result(name, argument, stack[start:])] if opcode.stack_after else []
    except (LookupError, TypeError) as error:
        raise ValueError("its pickle is malformed") from error


def _result(name: str, argument: Any, operands: list[Any]) -> Any:
    if name in _CONSTANTS or any(literal in name for literal in _LITERALS):
        return _CONSTANTS.get(name, argument)
    if name == "LIST" or name == "EMPTY_LIST" or "TUPLE" in name:
        return operands
    target, *items = [{}, *operands] if name.endswith("DICT") else operands or [OBJECT]
    if isinstance(target, list) and name.startswith("APPEND"):
        target += items
    elif isinstance(target, dict) and name.startswith(("SETITEM", "DICT", "EMPTY_DICT")):
        target.update(pair for pair in zip(items[::2], items[1::2], strict=True) if isinstance(pair[0], str))
    else:
        return OBJECT
    return target
