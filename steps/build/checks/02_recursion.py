import weakref

import numpy as np

from buildtrack.exam import ONE_OR_A_TUPLE

HINTS = [
    "The backward pass needs two links. An output must know the Function that made it, and that "
    "Function must know its input. Make both links in `Function.__call__`.",
    "`Square.backward(gy)` returns gy times the derivative, 2 * x. It finds x through the input "
    "that `__call__` stored.",
    "Write a helper method that takes a gradient and stores it in `self.grad`. If there is a "
    "creator, it gives the gradient to `creator.backward`, and calls the same helper on the "
    "creator's input with the result. `backward()` calls the helper with ones.",
]
ONES = "The pass should start from ones, in the shape of the output."
ONES_AGAIN = (
    "The input should get what the creator's `backward` returns, but it has ones. If your "
    "recursion calls `backward()` on the input, that call starts from ones again. Use a second "
    "method for the recursion, and give it the gradient."
)


def check(exam):
    exam.part("names")
    p, c = exam.numbers(3), exam.numbers(3) + 1
    x = exam.variable(p)
    if not (hasattr(x, "grad") or hasattr(x, "creator")):
        exam.begin("Variable.backward")
    square, exp = exam.get("square"), exam.get("exp")

    exam.part("the graph", at="Variable")
    for name in ["grad", "creator"]:
        exam.require(getattr(x, name, 0) is None, f"`{name}` should be None in a new Variable.")
    exam.look_at("Function.__call__")
    exam.require(
        type(square(x).creator) not in (weakref.ref, *weakref.ProxyTypes),
        "`creator` is a weak reference, so nothing keeps the Function in memory. Make the other "
        "direction weak: from a Function to its outputs.",
    )
    exam.require(
        isinstance(square(x).creator, exam.get("Function")),
        "`square(x).creator` should be the Function that made this output. Set it in `__call__`.",
    )

    exam.part("one step back", at="Variable.backward")
    exam.get("Variable.backward")
    exam.scale(x, c).backward()
    exam.same_grad(
        x,
        c,
        "the gradient of `c * x`, for a constant c,",
        {ONES_AGAIN: np.ones(3), ONE_OR_A_TUPLE: np.asarray(c[0])},
        otherwise=ONES,
    )
    exam.if_raised("NoneType", "A Variable without a creator should only get ones as its gradient.")
    x = exam.variable(p)
    x.backward()
    exam.require(x.grad is not None, f"After `x.backward()` on a leaf, `x.grad` is None. {ONES}")
    exam.same_grad(x, np.ones(3), "`x.grad` after `x.backward()` on a leaf", otherwise=ONES)

    exam.part("several steps back", at="Variable.backward")
    x = exam.variable(p)
    exam.scale(exam.scale(exam.scale(x, c), c), c).backward()
    exam.same_grad(
        x,
        c**3,
        "the gradient of `c * (c * (c * x))`",
        {"Each step starts from ones again. Only the last output should start from ones.": c},
    )

    exam.part("square")
    exam.operation("`square(x)`", square, np.square, p - 1, at="square", order=1)
    exam.part("exp")
    wrong = {
        "The derivative of exp(x) is exp(x), and you used x.": lambda gy: gy * p,
        "That is exp(gy). Take the derivative at the stored input, and multiply by gy.": np.exp,
    }
    exam.operation("`exp(x)`", exp, np.exp, p, at="exp", order=1, gradients=wrong)

    exam.part("one function used twice", at="square")
    x = exam.variable(p)
    y = square(x)
    exam.require(
        square(y).creator is not y.creator,
        "Two calls of `square` share one Function object, so the second call replaces the input "
        "that the first one stored. Make a new object for each call.",
    )
    square(exp(y)).backward()
    exam.same_grad(x, 4 * p * np.exp(2 * p**2), "the gradient of `square(exp(square(x)))`")
