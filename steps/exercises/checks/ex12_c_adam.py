import numpy as np

from dezero import Parameter, Variable

HINTS = [
    "How often does update_one run in one update()?",
    "Print self.n when the second Parameter takes its first step.",
    "Keep a count for each Parameter, together with its m and s.",
]


def run(optimizer, starts, gradients):
    """The values of some Parameters after an update for each row of gradients."""
    params = [Parameter(start.copy()) for start in starts]
    optimizer.setup(params)
    for row in gradients:
        for param, g in zip(params, row):
            param.grad = Variable(g.copy())
        optimizer.update()
    return np.array([param.data for param in params])


def by_formula(p, gradients, alpha, count):
    m = s = 0
    for step, g in enumerate(gradients, start=1):
        m, s, n = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2, count(step)
        p = p - alpha * m / (1 - 0.9**n) / (np.sqrt(s / (1 - 0.999**n)) + 1e-8)
    return p


def check(exam):
    Adam, alpha = exam.function("Adam"), exam.rng.uniform(0.05, 0.2)
    for stage, size in [("one Parameter", 1), ("two Parameters", 2), ("five Parameters", 5)]:
        exam.stage(stage)
        p, gs = exam.rng.normal(size=(size, 2)), exam.rng.normal(size=(3, size, 2))
        counts = {
            "The count increases for each Parameter. "
            "It should increase once for each step.": lambda step, size=size: (
                (step - 1) * size + np.arange(1, size + 1)[:, None]
            ),
            "The count stays at 1, so the bias "
            "correction is too large after the first step.": lambda step: 1,
            "The bias correction is missing. Without it, "
            "the first step is three times too long.": lambda step: np.inf,
        }
        mistakes = {message: by_formula(p, gs, alpha, count) for message, count in counts.items()}
        expected = by_formula(p, gs, alpha, lambda step: step)
        exam.same(run(Adam(alpha), p, gs), expected, "The result of three updates", mistakes)


UNTOUCHED = "fda67f4ff789"
