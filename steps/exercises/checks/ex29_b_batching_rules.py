import sys

import numpy as np

HINTS = [
    "xs has shape (n, 3, 4). Which axis of xs is a sample's axis 0? Which is its axis -1?",
    "For arrays with three axes, @ multiplies matrix i of the left by matrix i of the right.",
    "Add 1 to an axis unless it is negative. Multiply by xs[:, :, None], and remove that axis.",
]


def summed(xs, axis):
    return np.stack([x.sum(axis) for x in xs])


def multiplied(As, xs):
    return np.stack([A @ x for A, x in zip(As, xs)])


def lines_run(f, *arguments):
    """The number of lines of Python that one call runs."""
    events, previous = [], sys.gettrace()

    def trace(frame, event, value):
        events.append(event)
        return trace

    sys.settrace(trace)
    try:
        f(*arguments)
    finally:
        sys.settrace(previous)
    return events.count("line")


def check(exam):
    batched_sum, batched_matvec = exam.function("batched_sum"), exam.function("batched_matvec")

    def with_axis(low, high):
        return lambda: (exam.rng.normal(size=(5, 2, 3, 4)), int(exam.rng.integers(low, high)))

    def operands(n, rows, columns):
        return lambda: (
            exam.rng.normal(size=(n, rows, columns)),
            exam.rng.normal(size=(n, columns)),
        )

    mistakes = {
        "You use `axis` unchanged, but the batch axis is now in front of it.": np.sum,
        "You always sum over the last axis.": lambda xs, axis: xs.sum(-1),
    }
    exam.values(batched_sum, summed, with_axis(0, 3), mistakes, stage="sum", trials=12)
    mistakes = {
        "A negative axis is counted from the end, so it must not move.": lambda xs, axis: xs.sum(
            axis + 1
        )
    }
    exam.values(batched_sum, summed, with_axis(-3, 0), mistakes, stage="a negative axis", trials=12)

    mistakes = {
        "`As @ xs` treats xs as one matrix. Make each x a matrix with one column.": np.matmul,
        "Each result is still a column. Remove the last axis.": lambda As, xs: As @ xs[:, :, None],
        "That is x @ A, and not A @ x.": lambda As, xs: multiplied(As.transpose(0, 2, 1), xs),
    }
    exam.values(batched_matvec, multiplied, operands(3, 3, 3), mistakes, stage="product")
    for sizes in [(5, 2, 4), (1, 1, 3)]:
        exam.values(batched_matvec, multiplied, operands(*sizes), stage="other sizes")

    exam.stage("no loop")
    cases = {"batched_sum": (np.ones((2000, 2)), 0), "batched_matvec": operands(2000, 2, 2)()}
    for name, arguments in cases.items():
        exam.require(
            lines_run(exam.function(name), *arguments) < 2000,
            f"`{name}` is correct, but it runs Python code for each sample. Replace the loop with "
            "NumPy calls on the whole batch.",
        )


UNTOUCHED = "59bc388856f2"
