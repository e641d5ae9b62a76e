"""A backward pass, written down step by step for a page that plays it."""

import json
from collections import defaultdict
from string import Template
from typing import Any

from dezero.core import Function, Variable, autograd, checks, convert
from dezero.core.config import BackwardPass
from dezero.core.extend import array_of
from dezero.debug.dot import GRADIENT, describe, is_small, title, to_dot
from dezero.debug.rendering import render
from dezero.debug.scene import Node, Scene
from dezero.debug.stepper_page import PAGE
from dezero.tracing.watcher import Watcher

Step = dict[str, Any]


class _Steps(Watcher):
    """Records each gradient that a node passes back, so that a learner sees the terms add up."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.steps: list[Step] = []
        self.sums: dict[Variable, Variable] = {}

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        pairs, node = super().backward(f, gys), self.scene.node_of[f]
        if self.steps[-1]["node"] != self.scene.ids[node]:  # a folded layer is one step
            self.add(
                node, f"{title(node, self.scene)} passes the gradient back, by the chain rule."
            )
        for x, gx in pairs:
            several = len(f.inputs) > 1 and node is f
            self.deliver(x, gx, f"input {f.inputs.index(x) + 1}" if several else "input")
        return pairs

    def add(self, node: Node | None, text: str) -> None:
        at = None if node is None else self.scene.ids[node]
        self.steps.append({"node": at, "text": text, "rows": []})

    def deliver(self, x: Variable, gx: Variable, what: str) -> None:
        if x in self.scene.nodes:
            had = self.sums.get(x)
            self.sums[x] = gx if had is None else had + gx
            shown = [[] if g is None else describe(array_of(g)) for g in (had, gx, self.sums[x])]
            name = (title(x, self.scene) or what) + ("" if is_small(x.shape) else f" {x.shape}")
            row = {"node": self.scene.ids[x], "name": name}
            self.steps[-1]["rows"].append(row | dict(zip(("had", "gets", "now"), shown)))


def _steps(scene: Scene, y: Variable) -> list[Step]:
    with BackwardPass(create_graph=False), _Steps(scene) as log:
        gy, _ = convert.seed(y, None)
        log.add(None, "The forward pass is done. No gradient is known yet.")
        log.add(y, "The pass starts at the result, with a gradient of one.")
        log.deliver(y, gy, "the result")
        for x, _ in autograd.sweep(autograd.ancestors([y]), {y: gy}):
            log.sums.pop(x, None)
        log.add(None, "Every gradient is complete.")
    return log.steps


def stepper_page(scene: Scene) -> str:
    """An HTML page that needs no other file."""
    y, *others = scene.results
    if others:
        raise ValueError("A backward pass starts from one result. Draw one, or the sum of these.")
    checks.require_graph(y)
    if not y.requires_grad:
        raise ValueError("A constant has no backward pass. Wrap the inputs in Variable(...).")
    steps = _steps(scene, y)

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
