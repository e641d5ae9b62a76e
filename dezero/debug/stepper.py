"""A backward pass, written down step by step for a page that plays it."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from string import Template
from typing import Any

from dezero import errors, graph
from dezero.config import BackwardPass
from dezero.core import Variable, _seed
from dezero.debug.labels import GRADIENT, describe, is_small, title, to_dot
from dezero.debug.rendering import render
from dezero.debug.scene import Scene
from dezero.debug.stepper_page import PAGE

Step = dict[str, Any]


def _steps(scene: Scene, y: Variable) -> Iterator[Step]:
    """The pass from y, one node at a time.

    This is `graph.sweep` again, because that tells only the finished sums, and a learner should see
    the terms arrive.
    """
    grads: dict[Variable, Variable] = {}

    def deliver(x: Variable, gx: Variable, what: str) -> list[dict[str, Any]]:
        had = grads.get(x)
        grads[x] = gx if had is None else had + gx
        if x not in scene.nodes:
            return []
        shown = [[] if g is None else describe(g._data) for g in (had, gx, grads[x])]
        name = title(x, scene) or what
        name += "" if is_small(x.shape) else f" {x.shape}"
        return [{"node": scene.ids[x], "name": name, **dict(zip(("had", "gets", "now"), shown))}]

    yield {"node": None, "text": "The forward pass is done. No gradient is known yet.", "rows": []}
    yield {
        "node": scene.ids[y],
        "text": "The pass starts at the result, with a gradient of one.",
        "rows": deliver(y, _seed(y, None, set()), "the result"),
    }
    plan: list[tuple[Any, list[bool]]] = graph.plan(y, None)
    for node, turns in itertools.groupby(reversed(plan), lambda turn: scene.node_of[turn[0]]):
        rows, reached = [], False
        for f, needs in turns:
            outputs = [output() for output in f.outputs]
            gys = [
                grads.pop(o, None) if o is not None and o.creator is f else None for o in outputs
            ]
            if any(gy is not None for gy in gys):
                f.needs, reached = needs, True
                for x, gx in f._input_grads(gys):
                    several = len(f.inputs) > 1 and node is f
                    rows += deliver(x, gx, f"input {f.inputs.index(x) + 1}" if several else "input")
        if reached:
            text = f"{title(node, scene)} passes the gradient back, by the chain rule."
            yield {"node": scene.ids[node], "text": text, "rows": rows}
    yield {"node": None, "text": "Every gradient is complete.", "rows": []}


def stepper_page(scene: Scene) -> str:
    """An HTML page that needs no other file."""
    y, *others = scene.results
    if others:
        raise ValueError("A backward pass starts from one result. Draw one, or the sum of these.")
    if y._untracked:
        raise errors.no_graph(y)
    if not y._wants_grad:
        raise ValueError("A constant has no backward pass. Wrap the inputs in Variable(...).")
    with BackwardPass(create_graph=False):
        steps = list(_steps(scene, y))

    # The picture is laid out once, with room for the widest text that each gradient will have.
    shown = defaultdict(list)
    for row in (row for step in steps for row in step["rows"]):
        shown[row["node"]].append(row["now"])
    room = {
        x: ["0" * max(map(len, texts)) for texts in zip(*shown[at])]
        for x, at in scene.ids.items()
        if isinstance(x, Variable)
    }
    svg = render(to_dot(scene, room), "svg").decode()
    data = json.dumps(steps).replace("<", "\\u003c")  # or a name could close the script
    return Template(PAGE).substitute(svg=svg[svg.index("<svg") :], steps=data, red=GRADIENT)
