"""The table of a model's layers, from a trial run that leaves no trace."""

import copy
import functools
import inspect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dezero.backend import is_array
from dezero.core import Variable, no_grad, test_mode
from dezero.core.extend import has_data
from dezero.debug.layer_scopes import named_members
from dezero.storage.keys import LayerBase
from dezero.tracing.effects import State


@contextmanager
def _undone(layers: Sequence[LayerBase], params: Sequence[Variable]) -> Iterator[None]:
    """Let the block work on copies of all that the layers hold, and then put the originals back."""
    before = [(vars(holder), dict(vars(holder))) for holder in (*layers, *params)]
    random_state = np.random.get_state()
    try:
        copies: dict[int, Any] = {}
        for attributes, originals in before:
            for name, value in originals.items():
                if isinstance(value, list | dict | set | deque) or is_array(value):
                    attributes[name] = copies.setdefault(id(value), copy.copy(value))
        yield
    finally:
        np.random.set_state(random_state)
        for attributes, originals in before:
            attributes.clear()
            attributes.update(originals)


def _shapes(output: Any) -> str:
    if isinstance(output, tuple | list):
        return ", ".join(map(_shapes, output))
    has_shape = isinstance(output, Variable) or is_array(output)
    return str(output.shape) if has_shape else type(output).__name__


def _noting(shapes: list[str], forward: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
    output = forward(*inputs, **options)
    shapes.append(_shapes(output))
    return output


def summarize(model: Any, *inputs: Any, **options: Any) -> str:
    """The text that `Model.summary` prints."""
    keys, inside = named_members(model)
    shapes: dict[str, list[str]] = {key: [] for key in inside}
    layers = [model, *inside.values()]
    with _undone(layers, list(keys)), no_grad(), test_mode():
        for layer in layers:  # a new sequence, since the carried one may have another batch size
            for name in list(vars(layer)):
                if isinstance(inspect.getattr_static(type(layer), name, None), State):
                    vars(layer)[name] = None
        for key, layer in inside.items():
            vars(layer)["forward"] = functools.partial(_noting, shapes[key], layer.forward)
        result = _shapes(model(*inputs, **options))

        rows = [("Layer", "Type", "Output", "Parameters")]
        for key, layer in inside.items():
            outer = [k for k in inside if key.startswith(k + "/")]
            name = key.removeprefix(max(outer, key=len) + "/") if outer else key
            output = " or ".join(dict.fromkeys(shapes[key])) or "-"
            output += f" x{len(shapes[key])}" if len(shapes[key]) > 1 else ""
            rows.append(("  " * len(outer) + name, type(layer).__name__, output, _count(layer)))
        rows.append(("Total", type(model).__name__, result, _count(model)))
    return _table(rows)


def _count(layer: LayerBase) -> str:
    """The number of elements, with a + if some Parameters have no size yet."""
    sizes = [p.size if has_data(p) else None for p in layer.params()]
    return f"{sum(filter(None, sizes)):,}" + "+" * (None in sizes)


def _table(rows: list[tuple[str, str, str, str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    head, *body, total = (
        "   ".join([*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]) for row in rows
    )
    rule = "-" * len(head)
    return "\n".join([head, rule, *body, *([rule] if body else []), total])
