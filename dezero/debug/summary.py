"""The table of a model's layers, from a forward pass that has no side effects."""

import copy
import functools
from collections import deque
from collections.abc import Callable
from typing import Any

from dezero.backend import is_array
from dezero.core import Variable, extend, no_grad, test_mode
from dezero.debug.layer_scopes import named_members
from dezero.debug.probing import restoring
from dezero.storage.keys import LayerBase
from dezero.tracing.effects import state_names


def _isolate_state(objects: list[Any]) -> None:
    """Give layers and Parameters copies of their mutable attributes, and no recurrent state."""
    copies: dict[int, Any] = {}
    for owner in objects:
        for name, value in vars(owner).items():
            if name in state_names(owner):
                vars(owner)[name] = None  # the current sequence may have another batch size
            elif isinstance(value, list | dict | set | deque) or is_array(value):
                vars(owner)[name] = copies.setdefault(id(value), copy.copy(value))


def _shapes(output: Any) -> str:
    if isinstance(output, tuple | list):
        return ", ".join(map(_shapes, output))
    has_shape = isinstance(output, Variable) or is_array(output)
    return str(output.shape) if has_shape else type(output).__name__


def _record(shapes: list[str], forward: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
    output = forward(*inputs, **options)
    shapes.append(_shapes(output))
    return output


def summarize(model: Any, *inputs: Any, **options: Any) -> str:
    """The text that `Model.summary` prints."""
    keys, sublayers = named_members(model)
    shapes: dict[str, list[str]] = {key: [] for key in sublayers}
    objects = [model, *sublayers.values(), *keys]
    with restoring(objects), no_grad(), test_mode():
        _isolate_state(objects)
        for key, layer in sublayers.items():
            vars(layer)["forward"] = functools.partial(_record, shapes[key], layer.forward)
        result = _shapes(model(*inputs, **options))

        rows = [("Layer", "Type", "Output", "Parameters")]
        for key, layer in sublayers.items():
            outer = [k for k in sublayers if key.startswith(k + "/")]
            name = key.removeprefix(max(outer, key=len) + "/") if outer else key
            output = " or ".join(dict.fromkeys(shapes[key])) or "-"
            output += f" x{len(shapes[key])}" if len(shapes[key]) > 1 else ""
            rows.append(("  " * len(outer) + name, type(layer).__name__, output, _count(layer)))
        rows.append(("Total", type(model).__name__, result, _count(model)))
    return _table(rows)


def _count(layer: LayerBase) -> str:
    """The number of elements, with a + if some Parameters have no size yet."""
    sizes = [p.size if extend.has_data(p) else None for p in layer.params()]
    return f"{sum(filter(None, sizes)):,}" + "+" * (None in sizes)


def _table(rows: list[tuple[str, str, str, str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    head, *body, total = (
        "   ".join([*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]) for row in rows
    )
    rule = "-" * len(head)
    return "\n".join([head, rule, *body, *([rule] if body else []), total])
