import numpy as np

HINTS = [
    "Find the line that stores a gradient in an input. What happens if one is already there?",
    "There are two cases: `x.grad` is None, or it is not.",
    "In the second case write `x.grad = x.grad + gx`. This makes a new array. `+=` would change an "
    "array that another Variable may also hold.",
]
OVERWRITTEN = "One use of x overwrites the gradient from the other. Add them."


def check(exam):
    exam.part("add(x, x)", at="Variable.backward")
    add, mul, square = map(exam.get, ["add", "mul", "square"])
    p, q, c = exam.numbers(3, 3)
    x = exam.variable(p)
    add(x, x).backward()
    if np.allclose(exam.grad(x, "the gradient of `add(x, x)`"), 1):
        exam.begin("Variable.cleargrad")

    exam.part("a Variable used twice", at="Variable.backward")
    exam.same_grad(x, np.full(3, 2.0), "the gradient of `add(x, x)`", {OVERWRITTEN: np.ones(3)})
    x = exam.variable(p)
    add(mul(x, x), square(x)).backward()
    exam.same_grad(x, 4 * p, "the gradient of `add(mul(x, x), square(x))`")

    exam.part("a shared gradient", at="Variable.backward")
    shared = (
        "`add` gives the same array to both inputs, and `+=` then changes it for both. Write "
        "`x.grad = x.grad + gx`."
    )
    a, b = exam.variable(p), exam.variable(q)
    exam.scale(add(add(a, b), a), c).backward()
    what = "the gradient of `c * ((a + b) + a)` with respect to"
    exam.same_grad(b, c, f"{what} b", {shared: 2 * c})
    exam.same_grad(a, 2 * c, f"{what} a")

    exam.part("two backward passes", at="Variable.backward")
    x = exam.variable(p)
    square(x).backward()
    exam.scale(x, c).backward()
    exam.same_grad(
        x,
        2 * p + c,
        "`x.grad` after the passes of `square(x)` and `c * x`",
        {"The second pass should add to what the first one left.": c},
    )

    exam.part("cleargrad", at="Variable.cleargrad")
    exam.get("Variable.cleargrad")
    x.cleargrad()
    exam.require(x.grad is None, "After `x.cleargrad()`, `x.grad` should be None.")
    square(x).backward()
    exam.same_grad(x, 2 * p, "the gradient of `square(x)` after `cleargrad`")
