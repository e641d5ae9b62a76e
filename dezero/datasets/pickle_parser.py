"""Reading a pickled dict of lists and arrays as plain data, without unpickling it.

A pickle is a program for a stack machine, and unpickling imports and calls any function that the
program names. This interpreter only records the calls: nothing in the file is imported or called.
"""

import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from dezero.backend import Array

_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


@dataclass(eq=False, repr=False)
class _Call:
    """A call in the pickle, and the state that the pickle would set on its result."""

    function: str
    arguments: Any
    state: Any = None


def read_arrays(content: bytes, *keys: str) -> list[Array]:
    """Return the integer arrays or lists that a pickled dict holds under `keys`, as arrays."""
    try:
        found = _interpret(content)
        return [_as_array(found[key]) for key in keys]
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is not a pickled dict with arrays named {keys}") from error


def _interpret(content: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def pop(count: int | None = None) -> list[Any]:
        """Take `count` values off the stack, or else all since the last mark."""
        start = marks.pop() if count is None else len(stack) - count
        values, stack[start:] = stack[start:], []
        return values

    for opcode, argument, _ in pickletools.genops(content):
        match name := opcode.name:
            case "PROTO" | "FRAME" | "READONLY_BUFFER" | "STOP":
                pass
            case "MARK":
                marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "EMPTY_LIST" | "EMPTY_DICT":
                stack.append([] if name == "EMPTY_LIST" else {})
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(pop(None if name == "TUPLE" else int(name[-1]))))
            case "APPEND" | "APPENDS":
                items = pop(1 if name == "APPEND" else None)
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                items = pop(2 if name == "SETITEM" else None)
                stack[-1].update(zip(map(_as_text, items[::2]), items[1::2]))
            case "GLOBAL":
                stack.append(str(argument).split()[-1])  # the name, without its module
            case "STACK_GLOBAL":
                stack.append(pop(2)[-1])
            case "REDUCE":
                stack.append(_Call(*pop(2)))
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if _LITERAL.fullmatch(name):
                stack.append(argument)
            case _:
                raise ValueError(f"it is a pickle of more than plain data, since it uses {name}")
    return stack.pop()


def _as_text(value: Any) -> str:
    """Return text or bytes as text with one character per byte, like a Python 2 string."""
    if isinstance(value, _Call) and value.function == "encode":  # bytes, in protocol 2
        value = value.arguments[0]
    return value if isinstance(value, str) else str(value, "latin-1")


def _as_array(value: Any) -> Array:
    match value:
        case list() if all(isinstance(item, int) for item in value):
            return np.array(value, dtype=np.int64)
        # NumPy pickles an array in one of two ways.
        case _Call("_reconstruct", _, (_, shape, dtype, fortran, raw)):
            pass
        case _Call("_frombuffer", (raw, dtype, shape, "C" | "F" as order)):
            fortran = order == "F"
        case _:
            raise TypeError("neither an array nor a list of integers")
    code = _as_text(dtype.state[1]) + _as_text(dtype.arguments[0])  # such as "|u1"
    if not re.fullmatch(r"[<>|][iu][1248]", code):
        raise ValueError(f"it holds an array of type {code!r} where integers belong")
    buffer = raw if isinstance(raw, bytes | bytearray) else _as_text(raw).encode("latin-1")
    return np.frombuffer(buffer, code).reshape(shape, order="F" if fortran else "C")
