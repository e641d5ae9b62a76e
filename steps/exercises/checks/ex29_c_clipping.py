import numpy as np

HINTS = [
    "Take the gradients (1, 0), (1, 0) and (0, 1000), and a limit of 1. What does the code return?",
    "The order of the two steps matters. Which must come first, the mean or the clipping?",
    "Divide each row by max(its length / limit, 1), and then take the mean over axis 0.",
]


def loss(w, x, t):
    return (np.sum(w * x) - t) ** 2


def gradients(w, xs, ts):
    return 2 * (xs @ w - ts)[:, None] * xs


def clip(g, limit, axis):
    return g * np.minimum(1, limit / np.linalg.norm(g, axis=axis, keepdims=True))


def check(exam):
    clipped_mean = exam.function("clipped_mean")

    def inputs(limit):
        w, xs = exam.rng.normal(size=3), exam.rng.normal(size=(6, 3))
        errors = exam.rng.normal(size=6) * [1e-3, 1e-3, 1, 1, 100, 100]  # some short, some long
        return loss, w, xs, xs @ w - errors, limit

    def using(combine):
        return lambda loss, w, xs, ts, limit: combine(gradients(w, xs, ts), limit)

    mistakes = {
        "You clip the mean. Each gradient must be clipped before the mean is taken.": using(
            lambda g, limit: clip(g.mean(0), limit, None)
        ),
        "You use one length for the whole batch. Each row has its own.": using(
            lambda g, limit: clip(g, limit, None).mean(0)
        ),
        "Those are the lengths of the columns. A sample's gradient is a row.": using(
            lambda g, limit: clip(g, limit, 0).mean(0)
        ),
        "You also make the short gradients longer. They must not change.": using(
            lambda g, limit: np.mean(limit * g / np.linalg.norm(g, axis=1, keepdims=True), 0)
        ),
        "You clip each element, which changes the direction. Scale the whole row.": using(
            lambda g, limit: np.clip(g, -limit, limit).mean(0)
        ),
    }
    exam.if_raised(ValueError, "The lengths must be a column. Use keepdims=True.", "broadcast")
    reference = using(lambda g, limit: clip(g, limit, 1).mean(0))
    exam.values(clipped_mean, reference, lambda: inputs(exam.rng.uniform(0.5, 2)), mistakes)


UNTOUCHED = "51ee6669192b"
