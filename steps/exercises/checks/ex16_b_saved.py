import numpy as np

import dezero

HINTS = [
    "What type is self.y?",
    "backward needs a y that is connected to x in the graph.",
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

    uncalled = (
        "`self.outputs[0]` is a weak reference, not a Variable. Call it to get the Variable: "
        "`self.outputs[0]()`."
    )
    for kind in (TypeError, AttributeError):
        for word in ("ReferenceType", "weakref", "weak reference"):
            exam.if_raised(kind, uncalled, word)
    exam.values(f, sigmoid, inputs)
    exam.derivatives(f, inputs, order=1)
    exam.values(
        curvature,
        lambda x: sigmoid(x) * (1 - sigmoid(x)) * (1 - 2 * sigmoid(x)),
        inputs,
        {
            "The y in `backward` is not connected to x. A saved array has no graph, and neither "
            "has a new Variable that is made "
            "from it. Use the Function's own output.": np.zeros_like,
        },
        variables=True,
        stage="second derivative",
        what="The second derivative",
    )
    exam.derivatives(f, inputs, stage="second derivative")


UNTOUCHED = "e225552dea68"
