"""The book's picture of a graph: orange Variables and blue Functions.

These functions also accept the Variables of `core_simple`.
"""

import importlib
from typing import Any

from dezero.core import autograd
from dezero.debug.rendering import format_of, quoted, render
from dezero.files import StrPath, atomic_write

# The default layout would take minutes for tanh's eighth derivative, which the book draws.
MANY_EDGES = 600
FAST_LAYOUT = "graph [nslimit=0.1, nslimit1=1, mclimit=0.01, remincross=false, splines=line]\n"


def _dot_var(v: Any, verbose: bool = False) -> str:
    """The line of DOT for a Variable."""
    parts = [] if v.name is None else [str(v.name)]
    if verbose and v.data is not None:
        parts.append(f"{v.shape} {v.dtype}")
    return f"{id(v)} [label={quoted(': '.join(parts))}, color=orange, style=filled]\n"


def _dot_func(f: Any) -> str:
    """The lines of DOT for a Function and its edges."""
    label = quoted(type(f).__name__)
    lines = [f"{id(f)} [label={label}, color=lightblue, style=filled, shape=box]\n"]
    lines += [f"{id(x)} -> {id(f)}\n" for x in f.inputs]
    lines += [f"{id(f)} -> {id(y)}\n" for y in _live_outputs(f)]
    return "".join(lines)


def _live_outputs(f: Any) -> list[Any]:
    return [y for output in f.outputs if (y := output()) is not None]


def get_dot_graph(output: Any, verbose: bool = True) -> str:
    """The graph of a Variable, or of several, as DOT text. `verbose` adds shapes and dtypes."""
    results = list(output) if isinstance(output, tuple | list) else [output]
    for y in results:
        if not hasattr(y, "creator"):
            raise TypeError(f"A {type(y).__name__} has no graph to draw. Give a Variable.")
    functions = autograd.ancestors(results)
    variables = (x for f in functions for x in (*f.inputs, *_live_outputs(f)))
    lines = [_dot_var(v, verbose) for v in dict.fromkeys([*results, *variables])]
    return "".join(["digraph g {\n", *lines, *map(_dot_func, functions), "}"])


def plot_dot_graph(output: Any, verbose: bool = True, to_file: StrPath = "graph.png") -> Any:
    """Draw `get_dot_graph` into a file, in the format of its suffix.

    If IPython is installed, a PNG or JPEG is also returned as an Image, for notebooks.
    """
    format = format_of(to_file)
    source = get_dot_graph(output, verbose)
    if source.count(" -> ") > MANY_EDGES:
        source = source.removesuffix("}") + FAST_LAYOUT + "}"
    picture = render(source, format)
    with atomic_write(to_file) as file:
        file.write(picture)
    if format not in ("png", "jpg", "jpeg"):
        return None
    try:
        display = importlib.import_module("IPython.display")
    except ImportError:
        return None
    return display.Image(data=picture)
