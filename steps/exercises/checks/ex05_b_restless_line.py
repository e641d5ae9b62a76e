import numpy as np

HINTS = [
    "Which Nodes are used again in the next step?",
    "The gradient of each of those Nodes must be cleared before each backward pass. Which ones "
    "does `fit` clear?",
]


def descent(keeps_w=False, keeps_b=False):
    def fit(xs, targets, rate, steps):
        w = b = gw = gb = 0.0
        for _ in range(steps):
            error = w * np.array(xs) + b - targets
            gw = keeps_w * gw + 2 * np.mean(error * xs)
            gb = keeps_b * gb + 2 * np.mean(error)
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
            "b.grad still includes the gradients of earlier steps.": descent(keeps_b=True),
            "Now w.grad includes the gradients of earlier steps.": descent(keeps_w=True),
            "Neither gradient is cleared between steps.": descent(True, True),
            "Nothing changes. Do you clear between backward and the update?": lambda *_: (0.0, 0.0),
        },
    )


UNTOUCHED = "3091de9cd40f"
