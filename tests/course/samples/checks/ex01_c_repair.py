import numpy as np

HINTS = ["Try it on f(x) = x.", "How far apart are x + h and x - h?"]


def check(exam):
    exam.values(
        exam.function("slope"),
        lambda f, x: np.cos(x),
        lambda: (np.sin, exam.rng.uniform(-1, 1)),
        {"`/ 2 * h` divides by 2 and then multiplies by h.": lambda f, x: np.cos(x) * 1e-10},
        atol=0,
    )


UNTOUCHED = "16c1e6c584c1"
