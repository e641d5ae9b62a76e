import numpy as np

import dezero

HINTS = [
    "A replay repeats Function calls and nothing else. Which line computes without one?",
    "Variables can be compared with <, and the result is a Variable.",
    "Remove .data.",
]


def reference(y, t):
    size = np.abs(y - t)
    inside = np.minimum(size, 1)
    return np.mean(inside**2 / 2 + size - inside)


def check(exam):
    huber = exam.function("huber")

    def inputs():
        return tuple(exam.rng.normal(size=(2, 12)))

    mistakes = {
        "Large negative errors count as small ones: compare the absolute value.": lambda y, t: (
            np.mean(np.where(y - t < 1, (y - t) ** 2 / 2, y - t - 0.5))
        )
    }
    exam.values(huber, reference, inputs, mistakes, variables=True, trials=8)
    exam.derivatives(huber, inputs, order=1)

    exam.stage("replay")
    tape = dezero.Tape(lambda y, t: huber(dezero.Variable(y), t), fuse=False)
    for _ in range(6):
        y, t = inputs()
        try:
            loss = tape(y, t)
        except dezero.TapeError:
            exam.fail(
                "The tape refuses: `huber` reads values in Python or NumPy, and a replay "
                "cannot do that. Look for .data, float or an `if`, and choose with Variables."
            )
        exam.same(loss, reference(y, t), "The loss on the tape")


UNTOUCHED = "ab1ec4b44fce"
