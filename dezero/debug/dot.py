"""Converting a Scene to DOT text: labels, colours and clusters."""

import html
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dezero.backend import Array, to_host
from dezero.core import Div, Function, Parameter, Power, Sub, Variable, extend
from dezero.debug.layer_scopes import LayerCall, Scope
from dezero.debug.rendering import printable, quoted
from dezero.debug.scene import Node, Scene

COLOURS = {  # fill and outline
    "variable": ("#fff3dc", "#d9922e"),
    "parameter": ("#def3e0", "#3f9b55"),
    "constant": ("#f4f5f7", "#a5acb6"),
    "operation": ("#dcebfb", "#3d7cc9"),
    "layer": ("#c3dbf7", "#24589b"),
    "made by backward": ("#f0e4fa", "#8f55c4"),
}
BLACK, GREY, RED = "#1c2430", "#667080", "#c0262d"
SANS, MONO = "Helvetica", "Courier"
NAME_LENGTH = 60


def is_small(shape: tuple[int, ...]) -> bool:
    """Whether all the elements of an array fit in a node's label."""
    return len(shape) <= 2 and 0 < math.prod(shape) <= 12 and max(shape, default=1) <= 4


def describe(array: Array) -> list[str]:
    """The elements of a small array, row by row, or else the norm."""
    array = to_host(array)
    if not is_small(array.shape):
        return [f"norm {_number(_norm(array))}"]
    if array.ndim == 0:
        return [_number(array.item())]
    rows = [[_number(value) for value in row] for row in np.atleast_2d(array).tolist()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["[" + " ".join(map(str.rjust, row, widths)) + "]" for row in rows]


def _number(value: Any) -> str:
    return str(value) if isinstance(value, int) else f"{value + 0:.4g}"  # + 0 turns -0.0 into 0.0


def _norm(array: Array) -> float:
    """The Euclidean norm. Scaling first prevents overflow, so exploding gradients can be seen."""
    sizes = np.abs(array.astype(np.result_type(array, np.float64)))
    largest = float(sizes.max(initial=0))
    return largest * float(np.linalg.norm(sizes / largest)) if 0 < largest < math.inf else largest


def _gradient(x: Variable) -> Any:
    return extend.array_of(x.grad) if isinstance(x.grad, Variable) else x.grad


def kind(node: Node) -> str:
    """A node's key in `COLOURS`."""
    if isinstance(node, LayerCall):
        return "layer"
    if isinstance(node, Function):
        return "made by backward" if extend.in_backward(node) else "operation"
    if not node.requires_grad:
        return "constant"
    if node.creator and extend.in_backward(node.creator):
        return "made by backward"
    return "parameter" if isinstance(node, Parameter) else "variable"


def title(node: Node, scene: Scene) -> str:
    """A node's name, which for a Variable may be empty."""
    if isinstance(node, Function):
        return type(node).__name__
    name = node.key if isinstance(node, LayerCall) else scene.keys.get(node, node.name)
    if scope := scene.nodes[node]:
        name = name and str(name).removeprefix(scope[-1].key + "/")
    text = "" if name is None else printable(name)
    return text if len(text) <= NAME_LENGTH else text[: NAME_LENGTH - 1] + "…"


def _text(
    text: str, colour: str = BLACK, size: int = 11, font: str = SANS, bold: bool = False
) -> str:
    """Escaped text for an HTML-like label, where Graphviz expands tags, entities and `\\N`."""
    lines = [html.escape(line.replace("\\", "\\\\")) or " " for line in text.split("\n")]
    body = "<br/>".join(lines).replace("]", "&#93;")
    body = f"<b>{body}</b>" if bold else body
    return f'<font face="{font}" point-size="{size}" color="{colour}">{body}</font>'


def _table(rows: list[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}</table>>'


def _heading(*parts: str) -> str:
    return f'<td colspan="2">{_text(" ").join(parts)}</td>'


def _rows(caption: str, lines: list[str], colour: str) -> Iterator[str]:
    for i, line in enumerate(lines):
        side = _text(caption + " ", GREY, 9) if i == 0 else ""
        yield f'<td align="left">{side}</td><td align="left">{_text(line, colour, 11, MONO)}</td>'


def _variable_rows(x: Variable, name: str, gradient: list[str]) -> list[str]:
    heading = [_text(name, size=13, bold=True)] if name.strip() else []
    if not extend.has_data(x):
        return [_heading(*heading, _text("None", GREY))]
    if x.ndim > 1 or not is_small(x.shape):
        heading.append(_text(str(x.shape)))
    rows = [_heading(*heading)] if heading else []
    if not gradient:
        return [*rows, *(_heading(_text(line, font=MONO)) for line in describe(extend.array_of(x)))]
    return [
        *rows,
        *_rows("value", describe(extend.array_of(x)), BLACK),
        *_rows("grad", gradient, RED),
    ]


def _settings(f: Function) -> str:
    """The first two numeric settings of a Function, such as an exponent or an axis."""
    shown = []
    for name, value in vars(f).items():
        if name.startswith("_") or name in ("generation", "shape"):  # the output shows the shape
            continue
        if type(value) in (int, float):
            shown.append(f"{name}={_number(value)}")
        elif type(value) is tuple and 0 < len(value) <= 6 and {*map(type, value)} == {int}:
            shown.append(f"{name}={value}")
    return ", ".join(shown[:2])


def _layer_rows(call: LayerCall, name: str, with_gradient: bool) -> list[str]:
    params = [p for p in call.layer.params() if extend.has_data(p)]
    rows = [_heading(_text(name, size=13, bold=True), _text(type(call.layer).__name__))]
    if params:
        rows.append(_heading(_text(f"{sum(p.size for p in params):,} parameters", GREY, 10)))
    norms = [_norm(to_host(_gradient(p))) for p in params if with_gradient and p.grad is not None]
    if norms:
        rows += _rows("grad", [f"norm {_number(math.hypot(*norms))}"], RED)
    return rows


def _node(node: Node, scene: Scene, gradients: Mapping[Variable, list[str]] | None) -> str:
    name, (fill, outline) = title(node, scene), COLOURS[kind(node)]
    if isinstance(node, LayerCall):
        rows = _layer_rows(node, name, with_gradient=gradients is None)
        style = 'shape=box3d, style=filled, margin="0.2,0.1"'
    elif isinstance(node, Function):
        rows = [_heading(_text(name, outline, 12, bold=True))]
        if settings := _settings(node):
            rows.append(_heading(_text(settings, GREY, 9)))
        style = 'style="filled,rounded", margin="0.1,0.04", penwidth=1.6'
        # Keeping operands in order can add edge crossings, but a - b must not look like b - a.
        is_tree = len(scene.edges) < len(scene.nodes)
        if not scene.depth and (is_tree or isinstance(node, Sub | Div | Power)):
            style += ", ordering=in"
    else:
        gradient = (gradients or {}).get(node, [])
        if gradients is None and node.grad is not None:
            gradient = describe(_gradient(node))
        rows = _variable_rows(node, name, gradient)
        style = 'style="filled,dashed"' if kind(node) == "constant" else "style=filled"
    style += f', fillcolor="{fill}", color="{outline}"'
    return f"{scene.ids[node]} [id={scene.ids[node]}, label={_table(rows)}, {style}]"


def _legend(scene: Scene) -> str:
    kinds = {kind(node) for node in scene.nodes}
    cells = [
        f'<td bgcolor="{fill}" color="{outline}" border="1" cellpadding="3">'
        f'{_text(name, GREY, 9)}</td><td width="6"></td>'
        for name, (fill, outline) in COLOURS.items()
        if name in kinds
    ]
    return _table(['<td height="12"></td>', "".join(cells)])


def to_dot(scene: Scene, gradients: Mapping[Variable, list[str]] | None = None) -> str:
    """The scene as DOT. `gradients` are lines of text to show in place of the `.grad`s."""
    contents: dict[Scope, list[str]] = defaultdict(list)
    for node, scope in scene.nodes.items():
        contents[scope].append(_node(node, scene, gradients))
    clusters = {scope[:n] for scope in contents for n in range(1, len(scope) + 1)}
    order = {call: i for i, scope in enumerate(scene.scopes.values()) for call in scope}
    for i, scope in enumerate(sorted(clusters, key=lambda s: (-len(s), -order[s[-1]]))):
        *outer, call = scope
        name = call.key.removeprefix(outer[-1].key + "/") if outer else call.key
        label = quoted(f"{name}: {type(call.layer).__name__}")
        fill = "#f3f6fa" if len(scope) % 2 else "#ffffff"
        contents[scope[:-1]] += [
            f"subgraph cluster_{i} {{",
            f'label={label}; labelloc=t; labeljust=l; style="filled,rounded"',
            f'fillcolor="{fill}"; color="#b9c5d4"; fontcolor="{COLOURS["layer"][1]}"',
            *contents[scope],
            "}",
        ]

    edges = [(scene.ids[tail], scene.ids[head]) for tail, head in scene.edges]
    direction = "LR" if scene.longest_path() <= 5 else "TB"  # pages are narrow but can be long
    lines = [
        f"graph [rankdir={direction}, ranksep=0.25, nodesep=0.25, pad=0.15, "
        f"fontname={SANS}, fontsize=12]",
        f'node [shape=box, width=0, height=0, margin="0.07,0.04", fontname={SANS}]',
        'edge [color="#7d8794", arrowsize=0.6]',
        *contents[()],
        *(f'{tail} -> {head} [class="{tail} {head}"]' for tail, head in edges),
        f"label={_legend(scene)}",
    ]
    return "digraph dezero {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
