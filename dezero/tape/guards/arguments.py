"""A fast check for the usual arguments: host arrays, in tuples, lists and dicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dezero.core import Config
from dezero.tape.trace import signature

Matcher = Callable[[Any, Any], list[Any] | None]


def matcher(key: Any) -> Matcher:
    """A function of (args, options) that returns their leaves if `Arguments` would give them `key`.

    It returns None for other arguments, and for all that it cannot judge.
    """
    train, enable_backprop, structure, _ = key
    names: dict[str, Any] = {"Config": Config, "ndarray": np.ndarray}
    leaves: list[str] = []

    def equals(expression: str, value: Any) -> str:
        names[name := f"c{len(names)}"] = value
        return f"{expression} == {name}"

    def test(node: signature.Structure, path: str) -> str:
        if node is signature.NONE:
            return f"{path} is None"
        if node[0] == "array" and not node[3]:
            leaves.append(x := f"x{len(leaves)}")
            layout = equals(f"{x}.shape", node[1]), equals(f"{x}.dtype", node[2])
            return " and ".join([f"type({x} := {path}) is ndarray", *layout])
        if node[0] not in (tuple, list, dict):
            return "False"
        kind, keys, *children = node
        terms = [equals(f"type({path})", kind), equals(f"len({path})", len(children))]
        if keys:
            terms.append(equals(f"tuple({path})", keys))
            path = f"[*{path}.values()]"
        return " and ".join(
            terms + [test(child, f"{path}[{i}]") for i, child in enumerate(children)]
        )

    terms = [equals("Config.train", train), equals("Config.enable_backprop", enable_backprop)]
    if structure is None:
        terms.append("not (args or options)")
    else:
        terms += test(structure[2], "args"), test(structure[3], "options")
    source = f"lambda args, options: [{', '.join(leaves)}] if {' and '.join(terms)} else None"
    return eval(source, names)  # type: ignore[no-any-return]
