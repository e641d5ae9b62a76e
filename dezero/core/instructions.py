"""What an instruction of the user's code does, and where its result goes. This serves `cuts.py`.

Each instruction has the span of its expression in the source. One span inside another is a
subexpression, so the inner result is used to compute the outer one.
"""

import dis
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import CodeType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from dezero import frames

# What an instruction can do besides calling a function by name.
LIBRARY = "<library>"  # it is not in the user's code
STORE = "<store>"  # u[i] = v
OPERATOR = "<operator>"  # a * v, or other arithmetic
NO_NUMBER = "<no number>"  # its result is text, or is only compared or formatted

_Span: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # two pairs of a line and a column
_T = TypeVar("_T")
_OPERATORS = {"+", "-", "*", "/", "//", "**", "@"}
_CALLS = ("CALL", "PRECALL")
_STEP_FUNCTIONS = {"floor", "ceil", "trunc", "round", "sign", "allclose", "digitize", "histogram"}
_STEP_FUNCTIONS |= {"searchsorted", "nonzero", "shape", "size", "ndim"}


def _cached(f: Callable[[CodeType, int], _T]) -> Callable[[CodeType, int], _T]:
    """`lru_cache` would hash the code at each call, which for a script means all of it."""
    cache: dict[tuple[int, int], tuple[CodeType, _T]] = {}  # the code keeps its id in use

    def wrapper(code: CodeType, offset: int) -> _T:
        if (entry := cache.get((id(code), offset))) is None:
            if len(cache) > 256:
                cache.clear()
            entry = cache[id(code), offset] = code, f(code, offset)
        return entry[1]

    return wrapper


@_cached
def action(code: CodeType, offset: int) -> str:
    """The name of the function that an instruction calls, or else one of the constants above."""
    if not frames.is_user_file(code.co_filename):
        return LIBRARY
    before, after = _split(code, offset)
    last = before[-1]
    if last.opname in ("STORE_SUBSCR", "STORE_SLICE"):
        return STORE
    if last.argrepr == "%":
        return NO_NUMBER
    for i in after:
        if i.opname.startswith("STORE"):
            break
        if i.opname.startswith(("COMPARE_OP", "FORMAT_")) and _contains(_span(i), _span(last)):
            return NO_NUMBER
    return OPERATOR if _is_operator(last) else _callee(before)


@_cached
def uses(code: CodeType, offset: int) -> dict[int, set[str | None]]:
    """The later operators and calls that get an instruction's result, or numbers made from it.

    They are given by offset. Each has the variables through which it gets them, where None stands
    for a subexpression. Jumps are ignored.
    """
    seen, after = _split(code, offset)
    own = _span(seen[-1])
    sources: list[tuple[_Span, str | None]] = [(own, None)]  # those in the present statement
    found: dict[int, set[str | None]] = {}
    variables: set[str] = set()
    is_derived = True  # whether the latest result is made from the instruction's
    for i, following in pairwise(after):
        seen.append(i)
        if any(kind in i.opname for kind in ("_FAST", "_NAME", "_GLOBAL", "_DEREF")):
            # From Python 3.13, one instruction can handle two variables.
            names: Any = i.argval if isinstance(i.argval, tuple) else (i.argval,)
            if i.opname.startswith("STORE"):
                variables = variables | {names[0]} if is_derived else variables - {names[0]}
                sources, names = [], names[1:]
            if "LOAD" in i.opname:
                sources += [(_span(i), name) for name in names if name in variables]
        inner = [source for source in sources if _contains(_span(i), source[0])]
        is_derived = bool(inner)
        if inner and _span(i) != own and not i.opname.startswith(("LOAD_FAST", "STORE")):
            if _is_operator(i) or i.opname.startswith(_CALLS):
                # A running frame's offset can be anywhere up to the next instruction.
                found |= {k: {name for _, name in inner} for k in range(i.offset, following.offset)}
            if not _keeps_numbers(seen, inner[0][0]) and _span(following) != _span(i):
                sources, is_derived = [source for source in sources if source not in inner], False
    return found


def _keeps_numbers(seen: Sequence[dis.Instruction], source: _Span) -> bool:
    """Whether the last instruction computes numbers from those of `source`, as a formula does."""
    i = seen[-1]
    if i.opname.startswith(_CALLS):
        return is_formula(_callee(seen))
    if i.opname in ("BINARY_SUBSCR", "BINARY_SLICE") or i.argrepr == "[]":
        return source[0] == _span(i)[0]  # it is the array, and not the index
    if i.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return i.argval not in ("shape", "size", "ndim")
    return not i.opname.startswith(("COMPARE_OP", "FORMAT_", "BUILD_MAP", "BUILD_CONST", "POP_"))


def is_formula(name: str) -> bool:
    """Whether NumPy or `math` has a function of this name, and its result has a derivative."""
    has_none = name.startswith(("arg", "is", "zeros", "ones", "empty")) or name in _STEP_FUNCTIONS
    return any(name in vars(m) for m in (np, np.linalg, np.fft, math)) and not has_none


def _is_operator(i: dis.Instruction) -> bool:
    return i.opname == "BINARY_OP" and i.argrepr.removesuffix("=") in _OPERATORS


def _callee(seen: Sequence[dis.Instruction]) -> str:
    # In `math.sin(v)`, the instructions that load `math` and `.sin` start where the call does.
    start = _span(seen[-1])[0]
    names = (i.argval for i in reversed(seen) if _span(i)[0] == start)
    return next((name for name in names if name and isinstance(name, str)), "float")


def _split(code: CodeType, offset: int) -> tuple[list[dis.Instruction], list[dis.Instruction]]:
    """The instructions up to and including the one at `offset`, and those after it."""
    found = [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
    count = sum(i.offset <= offset for i in found)
    return found[:count], found[count:]


def _span(i: dis.Instruction) -> _Span:
    line, end_line, column, end_column = (n or 0 for n in i.positions or [0] * 4)
    return (line, column), (end_line, end_column)


def _contains(outer: _Span, inner: _Span) -> bool:
    # Without columns, as with `python -X no_debug_ranges`, nothing is known.
    return outer[0] <= inner[0] and inner[1] <= outer[1] and inner[1][1] > 0
