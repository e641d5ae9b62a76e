"""What an instruction of the user's code does, and where its result goes. This serves `cuts.py`.

Each instruction has the span of its expression in the source. One span inside another is a
subexpression, so the inner result is used to compute the outer one.
"""

import dis
import functools
from types import CodeType
from typing import Any, TypeAlias

from dezero import frames

Span: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # two pairs of a line and a column
_OPERATORS = {"+", "-", "*", "/", "//", "**", "@"}


@functools.lru_cache(maxsize=256)
def action(code: CodeType, offset: int) -> str:
    """The name of the function that an instruction calls, or else one of these words.

    "store" is `u[i] = v`, "format" is `"%f" % v`, and "operator" is `a * v` or other arithmetic.
    "compare" is anything whose result is only compared, and "library" is not the user's code.
    """
    if not frames.is_user_file(code.co_filename):
        return "library"
    before, after = _split(code, offset)
    last = before[-1]
    if last.opname in ("STORE_SUBSCR", "STORE_SLICE"):
        return "store"
    if last.argrepr == "%":
        return "format"
    for i in after:
        if i.opname.startswith("STORE"):
            break
        if i.opname == "COMPARE_OP" and _contains(_span(i), _span(last)):
            return "compare"
    if last.argrepr.removesuffix("=") in _OPERATORS:
        return "operator"
    # In `math.sin(v)`, the instructions that load `math` and `.sin` start where the call does.
    names = [i.argval for i in before if _span(i)[0] == _span(last)[0]]
    return next((name for name in reversed(names) if name and isinstance(name, str)), "float")


@functools.lru_cache(maxsize=256)
def uses(code: CodeType, offset: int) -> dict[Span, set[str | None]]:
    """The later operators and calls that receive an instruction's result, or values made from it.

    Each comes with the variables through which it does, or with None for a subexpression.
    """
    before, after = _split(code, offset)
    sources: list[tuple[Span, str | None]] = [(_span(before[-1]), None)]
    found: dict[Span, set[str | None]] = {}
    variables: set[str] = set()
    has_result = True
    for i in after:
        names: Any = i.argval if isinstance(i.argval, tuple) else (i.argval,)  # from Python 3.13
        is_variable = any(kind in i.opname for kind in ("_FAST", "_NAME", "_GLOBAL", "_DEREF"))
        if is_variable and i.opname.startswith("STORE"):
            variables = variables | {names[0]} if has_result else variables - {names[0]}
        elif is_variable and i.opname.startswith("LOAD"):
            sources += [(_span(i), name) for name in names if name in variables]
        routes = {name for source, name in sources if _contains(_span(i), source)}
        if routes and i.opname == "COMPARE_OP":  # a mask has no gradient
            sources = [source for source in sources if not _contains(_span(i), source[0])]
        elif routes and i.opname.startswith(("BINARY_", "CALL", "PRECALL")):
            found[_span(i)] = routes
        has_result = bool(routes) and i.opname != "COMPARE_OP"
    found.pop(_span(before[-1]), None)
    return found


@functools.lru_cache(maxsize=256)
def span(code: CodeType, offset: int) -> Span:
    return _span(_split(code, offset)[0][-1])


def _split(code: CodeType, offset: int) -> tuple[list[dis.Instruction], list[dis.Instruction]]:
    """The instructions up to and including the one at `offset`, and those after it."""
    found = _instructions(code)
    count = sum(i.offset <= offset for i in found)
    return found[:count], found[count:]


@functools.lru_cache(maxsize=8)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]


def _span(i: dis.Instruction) -> Span:
    line, end_line, column, end_column = (n or 0 for n in i.positions or [0] * 4)
    return (line, column), (end_line, end_column)


def _contains(outer: Span, inner: Span) -> bool:
    # Without columns, as with `python -X no_debug_ranges`, nothing is known.
    return outer[0] <= inner[0] and inner[1] <= outer[1] and inner[1][1] > 0
