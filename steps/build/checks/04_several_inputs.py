import numpy as np

from buildtrack.exam import ONE_OR_A_TUPLE
from buildtrack.probes import two_outputs

HINTS = [
    "`def __call__(self, *inputs)` collects the arguments in a tuple. `self.forward(*xs)` turns a "
    "list back into separate arguments.",
    "`forward` and `backward` each return one value or a tuple. Write a helper that puts a single "
    "value in a tuple, and the rest of the code has only one case. Remember that Square and Exp "
    "must now find their input in a new place.",
    "Keep a list of Functions that wait. Take one, collect the gradients of its outputs, and call "
    "its `backward`. Pair the results with its inputs by `zip`. Put the creator of each input on "
    "the list, if it has one.",
]


def check(exam):
    exam.begin("add", "mul")
    p, q, r, c = exam.numbers(4, 3)

    exam.part("three inputs", at="Function.__call__")
    exam.if_raised(
        r"(__call__|forward)\(\) (takes|missing)",
        "`__call__` should take any number of Variables, and give `forward` one argument for each. "
        "Use `*inputs` and `self.forward(*xs)`.",
    )

    class Weighted(exam.get("Function")):
        def forward(self, x0, x1, x2):
            return 2.0 * x0 + 3.0 * x1 + 5.0 * x2

        def backward(self, gy):
            return gy * 2.0, gy * 3.0, gy * 5.0

    xs, what = [exam.variable(x) for x in (p, q, r)], "`2 * x0 + 3 * x1 + 5 * x2`"
    y = Weighted()(*xs)
    exam.same(exam.data(y, what), 2 * p + 3 * q + 5 * r, what)
    exam.look_at("Variable.backward")
    y.backward()
    for i, factor in enumerate([2.0, 3.0, 5.0]):
        exam.same_grad(
            xs[i],
            np.full(3, factor),
            f"the gradient of {what} with respect to x{i}",
            otherwise="`backward` returns a tuple. Give each input its own item of the tuple.",
        )

    for name, formula in [("add", np.add), ("mul", np.multiply)]:
        exam.part(name)
        f, both = exam.get(name), np.ones((2, 3)) if name == "add" else np.stack([q, p])
        wrong = {ONE_OR_A_TUPLE: lambda gy, both=both: gy * both}
        exam.operation(f"`{name}(a, b)`", f, formula, p, q, at=name, order=1, gradients=wrong)

    exam.part("a graph with branches", at="Variable.backward")
    add, mul, square, exp = map(exam.get, ["add", "mul", "square", "exp"])
    exam.operation(
        "`mul(add(square(a), b), exp(c))`",
        lambda a, b, c: mul(add(square(a), b), exp(c)),
        lambda a, b, c: (a**2 + b) * np.exp(c),
        *(p, q, r),
        at="Variable.backward",
        order=1,
    )

    exam.part("two outputs", at="Function.__call__")
    for used, factor in enumerate([2.0, 3.0]):
        x = exam.variable(p)
        ys = two_outputs(exam, x)
        exam.same(exam.data(ys[used], "a Function with two outputs"), factor * p, "An output")
        exam.look_at("Variable.backward")
        exam.scale(ys[used], c).backward()
        exam.same_grad(x, factor * c, "the gradient through one of two outputs")
