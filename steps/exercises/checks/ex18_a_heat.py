import warnings

import numpy as np

import dezero.functions as F
from dezero import Parameter, Variable, grad

HINTS = [
    "grad(y, [x, t]) returns two gradients.",
    "Differentiate u_x with respect to x again.",
    "Both calls of grad need create_graph=True.",
]


def check(exam):
    residual = exam.function("residual")
    x, t = exam.rng.uniform(0.2, 1, (2, 5, 1))
    k, a = exam.rng.uniform(0.2, 0.8), exam.rng.uniform(2, 3)
    height = Parameter(exam.rng.uniform(2, 3))
    u = height.data * np.sin(a * x) * np.exp(-t)
    u_x = height.data * a * np.cos(a * x) * np.exp(-t)
    expected = -u + k * a**2 * u

    exam.stage("values")
    result = residual(lambda x, t: height * F.sin(a * x) * F.exp(-t), Variable(x), Variable(t), k)
    exam.same(
        result,
        expected,
        "The residual",
        {
            "That uses u_x. Differentiate with respect to x twice.": -u - k * u_x,
            "u_xx is the derivative of u_x, not its square.": -u - k * u_x**2,
            "The term k * u_xx is subtracted.": -u - k * a**2 * u,
            "Return the residual at each point, not the loss.": np.mean(expected**2),
        },
    )

    exam.stage("gradient with respect to a Parameter")
    cut = (
        "Training cannot differentiate this residual. Every `grad` needs create_graph=True, the "
        "last one too. Do not use `.data`."
    )
    exam.require(isinstance(result, Variable), cut)
    try:
        with warnings.catch_warnings(action="error"):
            (gradient,) = grad(result, height)
    except (RuntimeError, Warning):
        exam.fail(cut)
    exam.same(
        gradient,
        expected.sum() / height.data,
        "The residual's gradient",
        {cut: -u.sum() / height.data},
    )


UNTOUCHED = "aa0f48eeeac5"
