import numpy as np

HINTS = [
    "Differentiate log(1 + exp(x)) on paper. You have met the result.",
    "np.logaddexp(a, b) is log(exp(a) + exp(b)), without the overflow.",
    "backward is gy times F.sigmoid of the input.",
]


def check(exam):
    softplus = exam.operation("Softplus")

    def inputs():
        return (exam.rng.normal(size=(2, 3)),)

    exam.values(
        softplus,
        lambda x: np.log(1 + np.exp(x)),
        inputs,
        {"That is relu, which softplus only approaches.": lambda x: np.maximum(x, 0)},
    )
    exam.derivatives(softplus, inputs)

    exam.stage("edge cases")
    x = exam.rng.uniform(900, 1100, size=2)
    exam.same(softplus(x), x, "Softplus near 1000", {"exp(x) has overflowed.": np.full(2, np.inf)})


UNTOUCHED = "5d74e3d2f91c"
