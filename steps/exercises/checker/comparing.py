"""Compares a result with the right one, and recognizes common mistakes."""

import sys
from typing import Any, NamedTuple

import numpy as np

NUMBERS = (int, float, np.number, np.bool_)


class Tolerance(NamedTuple):
    rtol: float = 1e-6
    atol: float = 1e-9


def shown(value: Any) -> str:
    """A value in a few characters."""
    value = _unwrapped(value)
    if isinstance(value, np.ndarray) and value.size > 6:
        return f"an array of shape {value.shape}"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return f"{value:.8g}"
    if isinstance(value, tuple | list):
        items = ", ".join([*map(shown, value[:6]), *["..."] * (len(value) > 6)])
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if callable(value):
        return getattr(value, "__name__", type(value).__name__).replace("<lambda>", "a function")
    return text if len(text := repr(value)) < 60 else f"a {type(value).__name__}"


def wrong_form(actual: Any, expected: Any, what: str) -> str | None:
    """What is wrong with the type, the length or the shape of a result, if anything is."""
    if actual is ...:
        return f"{what} is still `...`. Put your answer in its place."
    if actual is None and expected is not None:
        return f"{what} is None, and should be {_kind(expected)}. Is a `return` missing?"
    wrong_type = f"{what} is {_kind(actual)}, and should be {_kind(expected)}."
    if isinstance(expected, dict):
        if not isinstance(actual, dict):
            return wrong_type
        if actual.keys() != expected.keys():
            return f"{what} has the keys {shown([*actual])}, and should have {shown([*expected])}."
    elif isinstance(expected, tuple | list):
        if not (isinstance(actual, tuple | list) or (_is_numeric(actual) and np.ndim(actual))):
            return wrong_type
        if len(actual) != len(expected):
            return f"{what} has {len(actual)} item(s), and should have {len(expected)}."
    elif _is_numeric(expected):
        if not _is_numeric(actual):
            return wrong_type
        has, needs = np.asarray(actual).shape, np.asarray(expected).shape
        if has != needs:
            return f"{what} has shape {has}, and should have shape {needs}.{_on_shapes(has, needs)}"
    elif not isinstance(actual, type(expected)):
        return wrong_type
    return next(filter(None, (wrong_form(*part) for part in _parts(actual, expected, what))), None)


def wrong_value(actual: Any, expected: Any, what: str, tolerance: Tolerance) -> str | None:
    """Where a result of the right form differs from the right one, if it does."""
    if isinstance(expected, dict | tuple | list):
        found = (wrong_value(*part, tolerance) for part in _parts(actual, expected, what))
        return next(filter(None, found), None)
    if not _is_numeric(expected):
        return None if actual == expected else f"{what} is {actual!r}, and should be {expected!r}."
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind != "f":  # a count that is off by one is wrong, however large it is
        tolerance = Tolerance(0, tolerance.atol)
    off = ~np.isclose(actual, expected, *tolerance, equal_nan=True)
    if not off.any():
        return None
    index = tuple(int(i) for i in np.argwhere(off)[0])
    place = f" at {list(index)}" if index else ""
    return f"{what} is {shown(actual[index])}{place}, and should be {shown(expected[index])}."


def agree(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    return not (
        wrong_form(actual, expected, "it") or wrong_value(actual, expected, "it", tolerance)
    )


def usual_fault(actuals: list[Any], expecteds: list[Any]) -> str:
    """What some wrong results of the right form have in common, or an empty string."""
    actual, expected = _flat(actuals), _flat(expecteds)
    if not np.isfinite(expected).all():
        return ""
    if not np.isfinite(actual).all():
        return "Look for an overflow, a division by zero or the logarithm of zero."
    if len(actuals) > 1 and _all_alike(actuals) and not _all_alike(expecteds):
        return (
            "You give the same result for every input. The check draws new inputs each time, so "
            "the answer has to be computed from them."
        )
    if len(np.unique(expected[expected != 0])) < 2:  # any one number is some multiple of another
        return ""
    factor, offset = actual @ expected / (expected @ expected), np.mean(actual - expected)
    if np.allclose(actual, expected, rtol=1e-3, atol=0):
        return "That is close, but not close enough: look for an approximation or lost digits."
    if np.allclose(actual, -expected):
        return "The size is right and the sign is wrong."
    if factor and np.allclose(actual, factor * expected, atol=0):
        return f"Every number is {factor:.6g} times what it should be: look for a constant factor."
    if np.allclose(actual - expected, offset, atol=0):
        return f"Every number is too {'large' if offset > 0 else 'small'} by {abs(offset):.6g}."
    return ""


def _parts(actual: Any, expected: Any, what: str) -> list[tuple[Any, Any, str]]:
    if not isinstance(expected, dict | tuple | list):
        return []
    keys = expected if isinstance(expected, dict) else range(len(expected))
    return [(actual[key], expected[key], _item(what, key)) for key in keys]


def _item(what: str, key: Any) -> str:
    if what.endswith("`"):
        return f"{what[:-1]}[{key!r}]`"
    return f"{what.removesuffix(',')}, at [{key!r}],"


def _unwrapped(value: Any) -> Any:
    """The data of a dezero Variable. This does not import dezero: the build track runs without."""
    return (
        value.data
        if isinstance(value, getattr(sys.modules.get("dezero"), "Variable", ()))
        else value
    )


def _is_numeric(value: Any) -> bool:
    value = _unwrapped(value)
    if isinstance(value, tuple | list):
        return all(map(_is_numeric, value)) and len({np.shape(item) for item in value}) < 2
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return isinstance(value, NUMBERS) and np.asarray(value).dtype.kind in "biuf"


def _kind(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "True or False"
    if isinstance(value, NUMBERS) or (_is_numeric(value) and not np.asarray(value).ndim):
        return "a number" if _is_numeric(value) else "a complex or very large number"
    if isinstance(value, np.ndarray):
        return "an array" if _is_numeric(value) else f"an array of dtype {value.dtype}"
    name = {str: "string", type(None): "None"}.get(type(value), type(value).__name__)
    return name if value is None else f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"


def _on_shapes(has: tuple[int, ...], needs: tuple[int, ...]) -> str:
    if has == needs[::-1]:
        return " Is it transposed?"
    if [n for n in has if n != 1] == [n for n in needs if n != 1]:
        return " Only axes of length 1 differ: look at keepdims, or reshape."
    return ""


def _flat(value: Any) -> np.ndarray:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, tuple | list):
        return np.concatenate([np.zeros(0), *map(_flat, value)])
    return np.asarray(value, float).ravel() if _is_numeric(value) else np.zeros(0)


def _all_alike(values: list[Any]) -> bool:
    return all(agree(value, values[0], Tolerance(0, 0)) for value in values)
