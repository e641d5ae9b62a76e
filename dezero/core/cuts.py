"""Detect a graph that is cut in part by an implicit conversion, such as `math.sin(v)`.

Converting a Variable is harmless for logging and plotting. It is a mistake only if the value
returns to the graph. So recent conversions are noted, and a constant is marked as missing its graph
if it holds their values, or if the user's code computes it from their result.
(`dezero.calculus` knows more, and has a stricter check.)
"""

import cmath
import math
import sys
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType

import numpy as np

from dezero import frames
from dezero.backend import Array
from dezero.core import checks, instructions
from dezero.core.config import Config
from dezero.core.instructions import LIBRARY, NO_NUMBER, OPERATOR, STORE
from dezero.core.variable import Variable, serials

MESSAGE = (
    "This line converts a Variable to a float or an array, and the result is computed from that "
    "value, so a part of its gradient is missing. Write np.sin for math.sin, F.stack([a, b]) or "
    "dezero.numpy.array for np.array([a, b]), and u.at[i].set(v) on a Variable for u[i] = v. To "
    "treat the value as a constant, or only to log it, write v.data."
)
_OPERATOR_MESSAGE = (
    "The left operand of this operator, such as a masked array or a pandas object, converts the "
    "Variable on the right to an array, so no gradient flows back to it. Make the left operand a "
    "plain array first: filled(0), to_numpy() or toarray(). Join a list of Variables with "
    "np.stack. To treat the Variable as a constant, or only to log it, write v.data."
)
# The results of these actions have no derivative to lose.
_HARMLESS = {NO_NUMBER, "format", "isnan", "isinf", "isfinite", "isclose", "floor", "ceil", "trunc"}
_HARMLESS |= {"argmax", "argmin", "argsort", "choice", "rvs", "allclose", "assert_allclose"}
_HARMLESS |= {"debug", "info", "warning"}  # of a logger
_TO_ARRAY = {"array", "asarray", "asanyarray", "ascontiguousarray"}
_FORMULA_PACKAGES = ("numpy.polynomial", "scipy.linalg", "scipy.special", "scipy.stats")
_MAX_VALUES = 16  # only the latest are kept
_MAX_AGE = 1000  # in serial numbers, about three for each operation


@dataclass
class _Conversions:
    """What one expression of the user's has converted. It keeps no graph alive."""

    code: CodeType
    line: frames.Line
    uses: dict[int, set[str | None]]  # see `instructions.uses`
    is_math: bool
    serial: int = -2  # the time of the latest
    size: int = 0
    values: list[float] = field(default_factory=list)  # or the result of a `math` function
    latest: weakref.ref[Array] | None = None
    is_detaching: bool = True  # as in np.asarray(v) of a single Variable, which is on purpose


recent: dict[tuple[int, int], _Conversions] = {}  # by the id of the code, and the instruction


def convert(x: Variable) -> Array:
    """`x.data`, for a method of Variable that converts it implicitly."""
    data = x.data
    if x._missing_graph or not x.requires_grad or not Config.enable_backprop:
        return data
    try:
        frame = sys._getframe(2)
    except ValueError:  # the caller is not Python code, as at the start of a thread
        return data
    action, package = instructions.action(frame.f_code, frame.f_lasti), ""
    if action == LIBRARY:  # blame the line that called it, unless dezero itself did
        while frame.f_back and _is_library(frame.f_code.co_filename):
            package, frame = frame.f_globals.get("__name__", ""), frame.f_back
        action = instructions.action(frame.f_code, frame.f_lasti)
    if action in _HARMLESS or (Config._watcher and Config._watcher.convert(x)):
        return data
    if action == OPERATOR:  # with an array on the left, this would have kept the graph
        frames.warn(_OPERATOR_MESSAGE, _line(frame))
    elif action not in ("float", LIBRARY) and type(data) is np.ndarray and x.dtype.kind in "fc":
        name = getattr(frame.f_globals.get(action), "__name__", action)  # after `import sin as s`
        if action == STORE:
            # An array that holds a leaf's values may just as well be where the leaf came from.
            is_noted = bool(x.creator) or not (x.ndim or _is_short(data.item()))
        else:  # and not a plot or a random draw, for example
            is_noted = instructions.is_formula(name) or package.startswith(_FORMULA_PACKAGES)
        if is_noted:
            _note(data, frame, name)
    return data


def _is_library(file: str) -> bool:
    return not (frames.is_user_file(file) or file.startswith(frames.PACKAGE))


def _line(frame: FrameType) -> frames.Line:
    return frames.Line(frame.f_code.co_filename, frame.f_lineno, 0)


def _note(data: Array, frame: FrameType, name: str) -> None:
    code, offset = frame.f_code, frame.f_lasti
    uses, is_math = instructions.uses(code, offset), hasattr(math, name)
    with_values = is_math or name == STORE or name in _TO_ARRAY
    if not (uses or with_values):
        return
    c = recent.setdefault((id(code), offset), _Conversions(code, _line(frame), uses, is_math))
    previous, c.serial = c.serial, next(serials)
    c.size, c.latest = c.size + data.size, weakref.ref(data)
    c.is_detaching &= name in _TO_ARRAY and c.serial > previous + 1  # a list has several in a row
    if is_math:
        with suppress(TypeError, ValueError, OverflowError):
            c.values = [y for y in [getattr(math, name)(data.item())] if type(y) is float]
    elif with_values:
        c.values = [*c.values, *data.flat[:_MAX_VALUES].tolist()][-_MAX_VALUES:]


def mark(x: Variable, is_operand: bool = False) -> None:
    """If a new constant or leaf comes from a conversion, make a pass that reaches it warn."""
    if type(x._data) is not np.ndarray or x.dtype.kind not in "fc":
        return
    frame = sys._getframe(1) if is_operand else None
    while frame and not frames.is_user_file(frame.f_code.co_filename):
        frame = frame.f_back
    for place, c in list(recent.items()):
        is_candidate = x._serial > c.serial and not c.is_detaching
        if x._serial - c.serial > _MAX_AGE:
            recent.pop(place, None)
        elif is_candidate and (_is_used(c, frame) or _holds_values(x._data, c)):
            x.requires_grad, x._missing_graph = True, checks.MissingGraph(MESSAGE, MESSAGE, c.line)


def _is_used(c: _Conversions, frame: FrameType | None) -> bool:
    """Whether the frame's present instruction gets a number that is made from the conversions."""
    if frame is None or frame.f_code is not c.code:
        return False
    # A variable that holds anything else, such as an index or a new Parameter, passes on no cut.
    values = (frame.f_locals.get(name) if name else 0.0 for name in c.uses.get(frame.f_lasti, ()))
    numbers = (v for v in values if isinstance(v, float | complex | np.inexact | np.ndarray))
    return any(np.result_type(v).kind in "fc" for v in numbers)


def _holds_values(array: Array, c: _Conversions) -> bool:
    if not c.values or (array.size > _MAX_VALUES if c.is_math else array.ndim == 0):
        return False
    if array.ndim == 0 and not cmath.isclose(array.item(), c.values[0], rel_tol=1e-3):
        return False  # a fast path for the numbers in a formula
    if (latest := c.latest and c.latest()) is not None and np.may_share_memory(array, latest):
        return False  # this is v.data
    # A number with many digits is no coincidence. A short one, such as 2.5, can occur anywhere.
    short = [value for value in c.values if _is_short(value)]
    if any(_holds(array, value) for value in c.values if value not in short):
        return True
    # So short numbers count only if they are all there, and make up much of the array.
    short = [value for value in short if abs(value) not in (0, 1)]
    is_much = not c.is_math and array.size <= 4 * c.size
    return is_much and bool(short) and all(_holds(array, value) for value in short)


def _is_short(value: complex) -> bool:
    return complex(round(value.real, 3), round(value.imag, 3)) == value


def _holds(array: Array, value: float) -> bool:
    with np.errstate(over="ignore"):  # the value is cast to the array's dtype
        return bool((array == value).any())
