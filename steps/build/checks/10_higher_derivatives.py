import operator

import numpy as np

from buildtrack.exam import LEFT_THE_GRAPH
from buildtrack.probes import accepts, two_outputs

HINTS = [
    "Change the engine and every `backward` together, because the earlier stages fail in between. "
    "The first gradient, and the zeros for an unused output, become Variables.",
    "In each `backward`, remove `.data`, and replace NumPy's functions with your own: `exp(x)` for "
    "`np.exp(x.data)`. The operators of stage 9 do the rest.",
    "Generalize no_grad to a context manager that sets recording to a given value. Put the whole "
    "backward loop inside it, with the value create_graph. The line that adds gradients must be "
    "inside too.",
]


def check(exam):
    Variable, square = exam.get("Variable"), exam.get("square")
    p, q = exam.numbers(2, 3)
    exam.part("names")
    x = exam.variable(p)
    square(x).backward()
    if not (isinstance(x.grad, Variable) or accepts(x.backward, "create_graph")):
        exam.not_yet("Gradients are still arrays, and `backward` has no create_graph.")

    exam.part("gradients are Variables", at="Variable.backward")
    leaf = exam.variable(p)
    leaf.backward()
    exam.require(
        isinstance(x.grad, Variable) and isinstance(leaf.grad, Variable),
        "`x.grad` should now be a Variable. Start the pass from a Variable that holds ones.",
    )
    x = exam.variable(p)
    two_outputs(exam, x, gradients=Variable)[0].backward()

    exam.part("no graph without create_graph", at="Variable.backward")
    exam.require(
        accepts(x.backward, "create_graph"), "`backward` should take `create_graph=False`."
    )
    x = exam.variable(p)
    (x * x).backward()
    exam.require(
        x.grad.creator is None,
        "Without create_graph, the backward pass should record nothing, but `x.grad` has a "
        "creator. Turn recording off for the whole loop, including the sum of two gradients.",
    )

    exam.part("create_graph", at="Variable.backward")
    x = exam.variable(p)
    (x * x).backward(create_graph=True)
    exam.require(
        x.grad.creator is not None,
        "With create_graph=True, `x.grad` of `x * x` has no creator. Recording should be on for "
        "the whole loop, and two gradients should be added as Variables, not through `.data`.",
    )

    # The product is first, because the test of every other second derivative uses it.
    exam.part("second derivatives")
    exam.operation("`a * b`", operator.mul, operator.mul, p, q, at="mul")
    for text, f, name in [
        ("`a + b`", operator.add, "add"),
        ("`a - b`", operator.sub, "sub"),
        ("`a / b`", operator.truediv, "div"),
    ]:
        exam.operation(text, f, f, p, q, at=name)
    exam.operation("`-x`", operator.neg, operator.neg, p, at="neg")
    exam.operation("`x ** 3`", lambda x: x**3, lambda x: x**3, p, at="pow")
    for name in ["square", "exp", "sin", "cos", "tanh"]:
        exam.part(name)
        exam.operation(f"`{name}(x)`", exam.get(name), getattr(np, name), p - 1, at=name)

    exam.part("a fourth derivative", at="Variable.backward")
    x = exam.variable(p)
    y = exam.get("sin")(2 * x)
    for _ in range(4):
        x.cleargrad()
        y.backward(create_graph=True)
        y = x.grad
        exam.require(y is not None, f"A derivative of `sin(2 * x)` is None. {LEFT_THE_GRAPH}")
    what = "the fourth derivative of `sin(2 * x)`"
    exam.same_grad(x, 16 * np.sin(2 * p), what, otherwise=LEFT_THE_GRAPH)
