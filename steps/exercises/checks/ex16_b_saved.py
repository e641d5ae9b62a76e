import numpy as np

import dezero

HINTS = [
    "What type is self.y?",
    "backward needs a y that remembers how it was made from x.",
    "Use y = self.outputs[0]().",
]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def check(exam):
    f = exam.operation("Sigmoid")

    def inputs():
        return (exam.rng.normal(size=4),)

    def curvature(x):
        return dezero.grad(dezero.grad(f(x), x, create_graph=True)[0], x)[0]

    exam.values(f, sigmoid, inputs)
    exam.derivatives(f, inputs, order=1)
    exam.values(
        curvature,
        lambda x: sigmoid(x) * (1 - sigmoid(x)) * (1 - 2 * sigmoid(x)),
        inputs,
        {
            "The y in `backward` has no link to x. A saved array has none, and neither has a "
            "new Variable made from one. Use the Function's own output.": np.zeros_like,
        },
        variables=True,
        stage="second derivative",
        what="The second derivative",
    )
    exam.derivatives(f, inputs, stage="second derivative")


UNTOUCHED = "e225552dea68"
