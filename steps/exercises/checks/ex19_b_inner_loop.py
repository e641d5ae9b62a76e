import warnings

import numpy as np

import dezero.functions as F
from dezero import Variable, grad

HINTS = [
    "The gradient g depends on w. Does the graph record that?",
    "There are two causes, on two different lines.",
    "Pass create_graph=True, and subtract rate * g, not its data.",
]


def check(exam):
    adapt = exam.function("adapt")
    start, rate = exam.rng.uniform(0.5, 1.5, 3), exam.rng.uniform(0.05, 0.1)
    end, derivative = start, 1
    for _ in range(3):
        end, derivative = end - rate * end**3, derivative * (1 - 3 * rate * end**2)

    exam.stage("values")
    w = Variable(start.copy())
    exam.if_raised(RuntimeError, "The inner gradient needs create_graph=True.", "create_graph")
    result = adapt(lambda w: F.sum(w**4) / 4, w, rate, 3)
    exam.same(result, end, "The adapted w")
    exam.require(
        np.array_equal(w.data, start), "The initial w has changed, but the next task needs it."
    )

    exam.stage("meta-gradient")
    exam.require(
        isinstance(result, Variable), "Return a Variable, so that it can be differentiated."
    )
    try:
        with warnings.catch_warnings(action="error"):
            (found,) = grad(result, w)
    except Warning:
        exam.fail("The inner gradient needs create_graph=True.")
    exam.same(
        found,
        derivative,
        "The derivative of the adapted w with respect to the initial w",
        {
            "The steps are treated as constants, so the "
            "Hessian term is lost. Keep g in the graph.": np.ones(3),
            "The result is not connected to the initial w. Do not create a new Variable in the "
            "loop.": np.zeros(3),
        },
    )


UNTOUCHED = "28ebefb670d2"
