HINTS = [
    "Try steps=1. The derivative with respect to the start is 1 + rate * (1 - 2 * start).",
    "vjp runs `advance` again. Which u did step t receive in the forward pass?",
    "carries has steps + 1 items, and item 0 is the start. Step t reads carries[t].",
]


def forward_mode(start, rate, steps):
    u, by_start, by_rate = start, 1.0, 0.0
    for _ in range(steps):
        factor = 1 + rate * (1 - 2 * u)
        by_start, by_rate = factor * by_start, factor * by_rate + u * (1 - u)
        u += rate * u * (1 - u)
    return by_start, by_rate


def visiting(indices, accumulate=True):
    """The result of a backward loop that reads the carries at `indices(steps)`."""

    def gradients(start, rate, steps):
        us, gu, grate = [start], 1.0, 0.0
        for _ in range(steps):
            us.append(us[-1] + rate * us[-1] * (1 - us[-1]))
        for u in (us[t] for t in indices(steps)):
            grate = accumulate * grate + gu * u * (1 - u)
            gu *= 1 + rate * (1 - 2 * u)
        return gu, grate

    return gradients


def check(exam):
    gradients = exam.function("gradients")

    def inputs(steps):
        return lambda: (exam.rng.uniform(0.05, 0.3), exam.rng.uniform(0.4, 0.9), steps)

    mistakes = {
        "Each step is differentiated at its output, and not at its input.": visiting(
            lambda n: range(n, 0, -1)
        ),
        "The loop visits the steps from first to last. It must start at the last.": visiting(range),
        "All steps share the rate, so their contributions must be added.": visiting(
            lambda n: reversed(range(n)), accumulate=False
        ),
    }
    exam.values(gradients, forward_mode, inputs(1), mistakes, stage="one step")
    exam.values(gradients, forward_mode, inputs(6), mistakes, stage="several steps")


UNTOUCHED = "e2579b23f38e"
