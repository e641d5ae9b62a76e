import operator

import numpy as np

from buildtrack.probes import raises_value_error

HINTS = [
    "Write down the shapes: x is (n, d), W is (d, m) and gy is (n, m). Only one product of gy and "
    "W, with a transpose, has the shape of x.",
    "Use your own matmul and transpose in `backward`. `__rmatmul__` gets its operands in the "
    "opposite order, as `__rsub__` does.",
    "mean_squared_error needs no Function. Subtract, square, sum, and divide by the number of "
    "elements. Compare the two shapes before that.",
]


def check(exam):
    exam.begin("matmul", "mean_squared_error", "Variable.__matmul__")
    matmul = exam.get("matmul")
    advice = "For y = x @ W, the gradients are `gy @ W.T` and `x.T @ gy`. Check each factor."

    exam.part("matmul")
    exam.if_raised("mismatch|not aligned", advice)
    for n, d, m in [(2, 3, 4), (3, 3, 3), (1, 2, 1)]:
        p, q = exam.numbers(n, d), exam.numbers(d, m)
        exam.operation("`matmul(x, W)`", matmul, np.matmul, p, q, at="matmul", otherwise=advice)

    exam.part("the @ operator")
    p, q = exam.numbers(2, 3, 3)
    exam.get("Variable.__matmul__")
    exam.operation("`x @ W`", operator.matmul, np.matmul, p, q, at="Variable.__matmul__")
    exam.get("Variable.__rmatmul__")
    exam.operation(
        "`array @ W`",
        *(lambda W: p @ W, lambda W: p @ W, q),
        at="Variable.__rmatmul__",
        values={"That is `W @ array`. In `__rmatmul__`, self is on the right.": q @ p},
    )

    exam.part("mean_squared_error")
    loss, (y, t) = exam.get("mean_squared_error"), exam.numbers(2, 4, 2)
    total = np.sum((y - t) ** 2)
    wrong = {
        "That is the sum. Divide it by the number of elements.": total,
        "You divide by the number of rows. Divide by the number of elements.": total / 4,
        "Nothing was summed. `np.mean` and `np.sum` do not work on a Variable. Use your `sum`.": (
            (y - t) ** 2
        ),
    }
    text, at = "`mean_squared_error(y, t)`", "mean_squared_error"
    exam.operation(text, loss, lambda y, t: np.mean((y - t) ** 2), y, t, at=at, values=wrong)
    exam.if_raised("memoryview", "The target t may be an array, so do not use `t.data`.")
    exam.same(exam.data(loss(exam.variable(y), t), text), total / 8, f"{text} for an array t")

    exam.part("shapes that differ", at=at)
    exam.require(
        raises_value_error(loss, exam.variable(y[:, :1]), exam.variable(t[:, 0])),
        "For shapes (4, 1) and (4,), mean_squared_error should raise ValueError. Broadcasting "
        "makes a (4, 4) array of differences, and the loss is wrong without any warning.",
    )
