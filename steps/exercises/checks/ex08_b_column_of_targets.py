import numpy as np

from dezero import Variable

HINTS = [
    "Print the shape of miss.",
    "What shape does NumPy give when it broadcasts (N, 1) and (N,)? Give t the shape of the "
    "predictions.",
]


def check(exam):
    loss_of = exam.function("loss_of")
    for N, D in [(5, 3), (7, 2)]:
        X, W, b, t = (exam.rng.normal(size=shape) for shape in [(N, D), (D, 1), (1,), (N,)])
        error = (X @ W + b).ravel() - t

        exam.stage("the loss")
        weights = Variable(W)
        loss = loss_of(X, weights, Variable(b), t.copy())
        exam.same(
            loss,
            np.mean(error**2),
            "The loss",
            {
                "Every prediction is still compared with every target.": np.mean(
                    (X @ W + b - t) ** 2
                ),
            },
        )
        exam.require(isinstance(loss, Variable), "The loss must stay a Variable. Avoid `.data`.")
        loss.backward()
        exam.same(weights.grad, 2 * X.T @ error[:, None] / N, "The gradient of W")


UNTOUCHED = "2d2ddd1087ec"
