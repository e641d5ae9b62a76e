import numpy as np

HINTS = [
    "Half a step from y along a slope k is the point y + h / 2 * k.",
    "k2 = f(y + h / 2 * k1). Every trial point starts from y, not from the trial before.",
    "The result is y + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6.",
]


def logistic(y):
    return y * (1 - y)


def reference(f, y, h, reach=(0.5, 0.5, 1), weights=(1, 2, 2, 1), chained=True):
    slopes = [f(y)]
    for share in reach:
        slopes.append(f(y + share * h * slopes[-1 if chained else 0]))
    return y + h * np.average(slopes, axis=0, weights=weights)


def check(exam):
    step = exam.function("step")

    def inputs():
        return exam.rng.uniform(0.1, 0.4, 3), np.array(exam.rng.uniform(0.5, 1))

    def variant(**change):
        return lambda *arguments: reference(*arguments, **change)

    mistakes = {
        "That is the plain mean of the slopes. k2 and k3 count twice.": variant(weights=None),
        "k4 is taken a whole step away, not half a step.": variant(reach=(0.5, 0.5, 0.5)),
        "All your trials go along k1. Each goes along the slope before it.": variant(chained=False),
    }
    exam.values(step, reference, lambda: (logistic, *inputs()), mistakes, variables=True)
    exam.derivatives(lambda y, h: step(logistic, y, h), inputs)


UNTOUCHED = "d9196478afb6"
