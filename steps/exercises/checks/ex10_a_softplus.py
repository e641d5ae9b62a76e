import numpy as np

import dezero

HINTS = [
    "1 is exp(0), so this is the log-sum-exp of two scores. Subtract the larger score, element by"
    " element. np.maximum finds it.",
    "The derivative is exp(x) / (1 + exp(x)). Write its denominator in terms of the output y.",
    "1 + exp(x) is exp(y), so backward is gy * F.exp(x - y).",
]


def check(exam):
    softplus = exam.operation("Softplus")

    def inputs():
        return (exam.rng.normal(size=(2, 3)),)

    exam.values(softplus, lambda x: np.logaddexp(0, x), inputs)
    exam.derivatives(softplus, inputs, order=1)

    x = dezero.Variable(exam.rng.uniform(800, 1000, size=2) * [1, -1])
    exam.stage("large scores")
    exam.get("Softplus.forward")
    exam.if_raised(
        FloatingPointError,
        "An exponential in forward overflows. No exponent may be large, even "
        "in a branch that np.where discards.",
    )
    exam.if_raised(
        FloatingPointError,
        "The logarithm was given a 0. Each element needs its own shift.",
        containing="divide",
    )
    with exam.without_overflow():
        y = softplus(x)
    exam.same(y, np.maximum(x.data, 0), f"Softplus of {x.data.round()}")

    exam.stage("their gradients")
    exam.get("Softplus.backward")
    exam.if_raised(FloatingPointError, "forward is stable, but an exponential in backward is not.")
    with exam.without_overflow():
        y.backward()
    exam.same(x.grad, np.array([1.0, 0.0]), f"The gradient at {x.data.round()}")


UNTOUCHED = "5d74e3d2f91c"
