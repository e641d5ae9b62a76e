import numpy as np

HINTS = [
    "Which Nodes live on from one step to the next?",
    "Every one of those must be cleared before each backward pass. Count them, and count "
    "the ones that are.",
]


def descent(keeps_w=False, keeps_b=False):
    def fit(xs, targets, rate, steps):
        w = b = gw = gb = 0.0
        for _ in range(steps):
            miss = w * np.array(xs) + b - targets
            gw = keeps_w * gw + 2 * np.mean(miss * xs)
            gb = keeps_b * gb + 2 * np.mean(miss)
            w, b = w - rate * gw, b - rate * gb
        return w, b

    return fit


def check(exam):
    def inputs():
        xs, targets = exam.rng.normal(size=(2, 5)).tolist()
        return xs, targets, exam.rng.uniform(0.02, 0.1), 6

    exam.values(
        exam.function("fit"),
        descent(),
        inputs,
        {
            "b still carries the gradients of earlier steps.": descent(keeps_b=True),
            "Now w carries the gradients of earlier steps.": descent(keeps_w=True),
            "Neither gradient is cleared between steps.": descent(True, True),
            "Nothing moves. Do you clear between backward and the update?": lambda *_: (0.0, 0.0),
        },
    )


UNTOUCHED = "3091de9cd40f"
