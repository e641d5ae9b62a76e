import numpy as np

HINTS = [
    "Half a step from y along a derivative k is the point y + h / 2 * k.",
    "k2 = f(y + h / 2 * k1). Every point starts from y, not from the previous point.",
    "The result is y + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6.",
]


def logistic(y):
    return y * (1 - y)


def reference(f, y, h, reach=(0.5, 0.5, 1), weights=(1, 2, 2, 1), chained=True):
    ks = [f(y)]
    for fraction in reach:
        ks.append(f(y + fraction * h * ks[-1 if chained else 0]))
    return y + h * np.average(ks, axis=0, weights=weights)


def check(exam):
    step = exam.function("step")

    def inputs():
        return exam.rng.uniform(0.1, 0.4, 3), np.array(exam.rng.uniform(0.5, 1))

    def variant(**change):
        return lambda *arguments: reference(*arguments, **change)

    mistakes = {
        "That is the unweighted mean. k2 and k3 must have the weight 2.": variant(weights=None),
        "k4 is evaluated a whole step away, not half a step.": variant(reach=(0.5, 0.5, 0.5)),
        "All your points are along k1. Each must use the previous k.": variant(chained=False),
    }
    exam.values(step, reference, lambda: (logistic, *inputs()), mistakes, variables=True)
    exam.derivatives(lambda y, h: step(logistic, y, h), inputs)


UNTOUCHED = "d9196478afb6"
