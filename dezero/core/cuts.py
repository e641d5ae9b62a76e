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


recent: dict[tuple[CodeType, int], _Conversions] = {}  # by instruction


def convert(x: Variable) -> Array:
    """`x.data`, for `__float__` and `__array__`."""
    data = x.data
    if x.requires_grad and not x._missing_graph and Config.enable_backprop:
        is_handled = Config._watcher and Config._watcher.convert(x)
        if not is_handled and type(data) is np.ndarray and data.dtype.kind == "f":
            _note(data, sys._getframe(1).f_back)
    return data


def _note(data: Array, frame: FrameType | None) -> None:
    if frame and (action := _action(frame.f_code, frame.f_lasti)):
        line = frames.Line(frame.f_code.co_filename, frame.f_lineno, 0)
        c = recent.setdefault((frame.f_code, frame.f_lasti), _Conversions(line, action))
        c.serial, c.count, c.size = next(serials), c.count + 1, c.size + data.size
        with suppress(TypeError, ValueError, OverflowError):
            values = map(getattr(math, action, float), data.flat[:_MAX_VALUES])
            c.values = [*c.values, *(v for v in values if type(v) is float)][-_MAX_VALUES:]


@functools.lru_cache(maxsize=256)
def _action(code: CodeType, offset: int) -> str | None:
    """The name of the function called, or "store" for `u[i] = v`. None if it is no mistake."""
    if not frames.is_user_file(code.co_filename):
        return None
    before = [i for i in dis.get_instructions(code) if i.offset <= offset]
    if before[-1].opname in ("STORE_SUBSCR", "STORE_SLICE"):
        return "store"
    # In `math.sin(v)`, the instructions that load `math` and `.sin` start where the call does.
    starts = [i.positions and (i.positions.lineno, i.positions.col_offset) for i in before]
    names = [i.argval for i, start in zip(before, starts) if start == starts[-1]]
    name = next((name for name in reversed(names) if name and isinstance(name, str)), "float")
    return None if name == "float" else name


def mark(constant: Variable) -> None:
    """If a new constant holds converted values, make a backward pass that reaches it warn."""
    array = constant._data
    for place, c in list(recent.items()):
        if constant._serial - c.serial > _MAX_AGE:
            recent.pop(place, None)
        elif type(array) is np.ndarray and array.dtype.kind == "f" and _came_from(array, c):
            constant.requires_grad = True
            constant._missing_graph = checks.MissingGraph(MESSAGE, MESSAGE, c.line)


def _came_from(array: Array, c: _Conversions) -> bool:
    if hasattr(math, c.action):
        return array.size <= _MAX_VALUES and any(_holds(array, value) for value in c.values)
    if array.ndim == 0 or (c.action != "store" and c.count == 1 and array.size == c.size):
        return False  # the second case is np.asarray(v), which detaches v on purpose
    # Round numbers occur in any large array, so they are no evidence there.
    values = [value for value in c.values if abs(value) not in (0, 1)]
    is_evidence = array.size <= 4 * c.size or any(round(v, 3) != v for v in values)
    return bool(values) and is_evidence and all(_holds(array, value) for value in values)


def _holds(array: Array, value: float) -> bool:
    with np.errstate(over="ignore"):  # the value is cast to the array's dtype
        return bool((array == value).any())
