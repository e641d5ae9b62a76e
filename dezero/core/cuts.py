"""Detect a graph that is cut in part by an implicit conversion, such as `math.sin(v)`.

Converting a Variable is harmless for logging and plotting. It is a mistake only if the value
returns to the graph. So recent conversions are noted, and a constant that holds their values is
marked as missing its graph. (`dezero.calculus` knows more, and has a stricter check.)
"""

import dis
import functools
import math
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType

import numpy as np

from dezero import frames
from dezero.backend import Array
from dezero.core import checks
from dezero.core.config import Config
from dezero.core.variable import Variable, serials

MESSAGE = (
    "This line converts a Variable to a float or an array, and the result is computed from that "
    "value, so a part of its gradient is missing. Use dezero.functions: F.sin for math.sin, "
    "F.stack([a, b]) for np.array([a, b]) or for filling an array. To treat the value as a "
    "constant, or only to log it, write v.data."
)
_OPERATOR_MESSAGE = (
    "The left operand of this operator, such as a masked array or a pandas object, converts the "
    "Variable on the right to an array, so no gradient flows back to it. Make the left operand a "
    "plain array first: filled(0), to_numpy() or toarray(). To treat the Variable as a constant, "
    "or only to log it, write v.data."
)
_OPERATORS = {"+", "-", "*", "/", "//", "**", "@"}
_HARMLESS = {"isnan", "isinf", "isfinite", "isclose", "format"}  # these give no number
_MAX_VALUES = 8  # only the latest are kept
_MAX_AGE = 1000  # in serial numbers, about three for each operation


@dataclass
class _Conversions:
    """What one expression of the user's has converted. It keeps no graph alive."""

    line: frames.Line
    action: str  # see `_action`
    serial: int = 0  # the time of the latest
    count: int = 0
    size: int = 0
    values: list[float] = field(default_factory=list)  # or the results of a `math` function
    is_math: bool = False


recent: dict[tuple[CodeType, int], _Conversions] = {}  # by instruction


def convert(x: Variable) -> Array:
    """`x.data`, for a method of Variable that converts it implicitly."""
    data = x.data
    if x._missing_graph or not x.requires_grad or not Config.enable_backprop:
        return data
    try:
        frame = sys._getframe(2)
    except ValueError:  # the caller is not Python code, as at the start of a thread
        return data
    action = _action(frame.f_code, frame.f_lasti)
    if action in _HARMLESS or (Config._watcher and Config._watcher.convert(x)):
        return data
    if action == "library":
        _check_operator(frame)
    if action in ("float", "library") or type(data) is not np.ndarray or x.dtype.kind != "f":
        return data
    # An array that holds a leaf's values may just as well be where the leaf came from.
    is_copy = action == "store" and not x.creator and (x.ndim or _is_short(data.item()))
    if not is_copy:
        _note(data, frame, action)
    return data


def _check_operator(frame: FrameType) -> None:
    """Warn if a library is running the user's `a * v`. With an array, that would keep the graph."""
    while frame.f_back and not frames.is_user_file(frame.f_code.co_filename):
        frame = frame.f_back
    if _action(frame.f_code, frame.f_lasti) == "operator":
        frames.warn(_OPERATOR_MESSAGE, frames.Line(frame.f_code.co_filename, frame.f_lineno, 0))


def _note(data: Array, frame: FrameType, action: str) -> None:
    line = frames.Line(frame.f_code.co_filename, frame.f_lineno, 0)
    c = recent.setdefault((frame.f_code, frame.f_lasti), _Conversions(line, action))
    c.serial, c.count, c.size = next(serials), c.count + 1, c.size + data.size
    name = getattr(frame.f_globals.get(action), "__name__", action)  # after `import sin as s`
    c.is_math = hasattr(math, name)
    with suppress(TypeError, ValueError, OverflowError):
        values = map(getattr(math, name, float), data.flat[:_MAX_VALUES])
        c.values = [*c.values, *(v for v in values if type(v) is float)][-_MAX_VALUES:]


@functools.lru_cache(maxsize=256)
def _action(code: CodeType, offset: int) -> str:
    """What an instruction does: the name of the function that it calls, or one of these words.

    "store" is `u[i] = v`, "format" is `"%f" % v`, and "operator" is `a * v` or other arithmetic.
    "library" is any instruction outside the user's code.
    """
    if not frames.is_user_file(code.co_filename):
        return "library"
    before = [i for i in dis.get_instructions(code) if i.offset <= offset]
    if before[-1].opname in ("STORE_SUBSCR", "STORE_SLICE"):
        return "store"
    if before[-1].argrepr == "%":
        return "format"
    if before[-1].argrepr.removesuffix("=") in _OPERATORS:
        return "operator"
    # In `math.sin(v)`, the instructions that load `math` and `.sin` start where the call does.
    starts = [i.positions and (i.positions.lineno, i.positions.col_offset) for i in before]
    names = [i.argval for i, start in zip(before, starts) if start == starts[-1]]
    return next((name for name in reversed(names) if name and isinstance(name, str)), "float")


def mark(x: Variable) -> None:
    """If a new constant or leaf holds converted values, make a pass that reaches it warn."""
    array = x._data
    for place, c in list(recent.items()):
        if x._serial - c.serial > _MAX_AGE:
            recent.pop(place, None)
        elif x._serial > c.serial and type(array) is np.ndarray and _came_from(array, c):
            x.requires_grad, x._missing_graph = True, checks.MissingGraph(MESSAGE, MESSAGE, c.line)


def _came_from(array: Array, c: _Conversions) -> bool:
    if array.dtype.kind != "f" or (c.is_math and array.size > _MAX_VALUES):
        return False
    if not c.is_math and (
        array.ndim == 0 or (c.action != "store" and array.size == c.size / c.count)
    ):
        return False  # the second case is np.asarray(v), which detaches v on purpose
    # A number with many digits is no coincidence. A short one, such as 2.5, can occur anywhere.
    short = [value for value in c.values if _is_short(value)]
    if any(_holds(array, value) for value in c.values if value not in short):
        return True
    # So short numbers count only if they are all there, and make up much of the array.
    short = [value for value in short if abs(value) not in (0, 1)]
    is_much = not c.is_math and array.size <= 4 * c.size
    return is_much and bool(short) and all(_holds(array, value) for value in short)


def _is_short(value: float) -> bool:
    return round(value, 3) == value


def _holds(array: Array, value: float) -> bool:
    with np.errstate(over="ignore"):  # the value is cast to the array's dtype
        return bool((array == value).any())
