import numpy as np

import dezero
import dezero.functions as F

HINTS = [
    "Find gY, then gW2 and gH, then the gradient of the sum inside the tanh, then gW1 and gb1. "
    "Write the shape of each.",
    "gY is 2 * (Y - T) / Y.size. For Y = H @ W2, gW2 is H.T @ gY and gH is gY @ W2.T.",
    "The sum inside the tanh has the gradient gH * (1 - H**2). For W1, multiply that by X.T from "
    "the left. For b1, sum over its rows.",
]


def check(exam):
    X, T, *arrays = (
        exam.rng.normal(size=shape) for shape in [(6, 3), (6, 2), (3, 4), (4,), (4, 2)]
    )
    W1, b1, W2 = (dezero.Variable(array.copy()) for array in arrays)
    S = X @ W1 + b1
    H = F.tanh(S)
    ((H @ W2 - T) ** 2).mean().backward(retain_grad=True)

    exam.stage("runs")
    exam.if_raised(ValueError, "Write the shape beside each array. Is a transpose missing?")
    result = exam.function("gradients")(X.copy(), T, *arrays)
    exam.require(
        isinstance(result, tuple | list) and len(result) == 3, "Return three arrays: gW1, gb1, gW2."
    )
    gW1, gb1, gW2 = result

    exam.stage("the second layer")
    exam.same(
        gW2,
        W2.grad.data,
        "gW2",
        {
            "The mean divides by the number of elements, not of rows.": W2.grad.data * T.shape[1],
            "The loss is a mean, so divide by the number of elements.": W2.grad.data * T.size,
        },
    )
    exam.stage("the first layer")
    exam.same(
        gW1,
        W1.grad.data,
        "gW1",
        {
            "The backward of the tanh is missing.": X.T @ H.grad.data,
            "H is already a tanh, so the derivative is 1 - H**2.": X.T
            @ (H.grad.data * (1 - np.tanh(H.data) ** 2)),
        },
    )
    exam.same(
        gb1,
        b1.grad.data,
        "gb1",
        {
            "b1 was copied to every row, so sum over the rows.": S.grad.data,
            "The gradients of copies are added, not averaged.": S.grad.data.mean(axis=0),
        },
    )


UNTOUCHED = "8cd60ff1a754"
