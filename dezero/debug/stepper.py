"""Recording a backward pass step by step, for an interactive HTML page."""

import json
from collections import defaultdict
from string import Template
from typing import Any

from dezero.core import Function, Variable, autograd, checks, convert, extend
from dezero.core.config import BackwardPass
from dezero.debug.chain_rule import Equation, multiplications, values
from dezero.debug.dot import RED, describe, is_small, title, to_dot
from dezero.debug.rendering import render
from dezero.debug.scene import Node, Scene
from dezero.debug.stepper_page import PAGE
from dezero.tracing.watcher import Watcher


class StepRecorder(Watcher):
    """Records how each node computes its contributions, and how they add up to the gradients."""

    sees_every_gradient = True

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.steps: list[dict[str, Any]] = []
        self.sums: dict[Variable, Variable] = {}
        self.texts: dict[Variable, list[list[str]]] = defaultdict(list)  # of each partial sum

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        pairs, node = super().backward(f, gys), self.scene.node_of[f]
        name = title(node, self.scene)
        if node is f:
            note, equations = multiplications(f, gys, pairs)
            self.add_step(f"{name} applies the chain rule.", node, note)
            for (x, gx), equation in zip(pairs, equations):
                position = [other is x for other in f.inputs].index(True) + 1
                self.add_gradient(x, gx, f"input {position}" if f.inputs[1:] else "input", equation)
        else:
            if self.steps[-1]["node"] != self.scene.ids[node]:  # a folded layer call is one step
                shapes = " and ".join(str(gy.shape) for gy in gys if gy is not None)
                note = (
                    "Together, its operations compute a vector-Jacobian product. "
                    f"The last of them receives a gradient of shape {shapes}."
                )
                self.add_step(f"{name} is a folded layer.", node, note)
            for x, gx in pairs:
                self.add_gradient(x, gx, "input")
        return pairs

    def add_step(self, text: str, node: Node | None = None, note: str = "") -> None:
        node_id = None if node is None else self.scene.ids[node]
        self.steps.append({"node": node_id, "text": text, "note": note, "rows": []})

    def add_gradient(
        self, x: Variable, gx: Variable, default_name: str, product: Equation | None = None
    ) -> None:
        """Add the contribution `gx` to the gradient of x, if x is in the picture."""
        if x not in self.scene.nodes:
            return
        before = self.sums.get(x)
        self.sums[x] = total = gx if before is None else before + gx
        now = describe(extend.array_of(total))
        accumulation: Equation = [
            ("", "had", ["0"] if before is None else values(before)),
            ("+", "contribution", values(gx)),
            ("=", "now", now),
        ]
        name = title(x, self.scene) or default_name
        name += "" if is_small(x.shape) else f" {x.shape}"
        equations = [product, accumulation] if product else [accumulation]
        row = {"node": self.scene.ids[x], "name": name, "equations": equations, "now": now}
        self.steps[-1]["rows"].append(row)
        self.texts[x].append(now)


def stepper_page(scene: Scene) -> str:
    """A self-contained HTML page that steps through the backward pass of a scene."""
    y, *others = scene.results
    if others:
        raise ValueError("A backward pass starts from one result. Draw one, or the sum of these.")
    checks.require_graph(y)
    if not y.requires_grad:
        raise ValueError("A constant has no backward pass. Wrap the inputs in Variable(...).")
    with BackwardPass(create_graph=False), StepRecorder(scene) as recorder:
        gy = convert.start_gradient(y, None)
        recorder.add_step("The forward pass is done. No gradient is known yet.")
        recorder.add_step("The backward pass starts at the result, with a gradient of one.", y)
        recorder.add_gradient(y, gy, "the result")
        for x, _ in autograd.sweep(autograd.ancestors([y]), {y: gy}):
            recorder.sums.pop(x, None)
        recorder.add_step("Every gradient is complete.")

    # The picture is laid out once, with space for the widest text that each gradient will have.
    placeholders = {
        x: ["0" * max(map(len, lines)) for lines in zip(*texts)]
        for x, texts in recorder.texts.items()
    }
    svg = render(to_dot(scene, placeholders), "svg").decode()
    steps = json.dumps(recorder.steps).replace("<", "\\u003c")  # or a name could close the script
    return Template(PAGE).substitute(svg=svg[svg.index("<svg") :], steps=steps, red=RED)
