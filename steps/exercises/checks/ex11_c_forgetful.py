import numpy as np

HINTS = [
    "Print model.hidden.W after each of two calls.",
    "Which lines run once, and which run at every call?",
    "Create the hidden layer in __init__.",
]


def check(exam):
    exam.stage("runs")
    model = exam.function("Net")(5, 2)
    x = exam.rng.normal(size=(4, 3))
    model(x)
    before = list(model.params())
    y = model(x)

    exam.stage("parameters")
    exam.require(
        len(before) == 4,
        "`params()` should find two matrices and two biases. It finds only the layers "
        "that are attributes of `self`.",
    )
    exam.require(
        all(p is q for p, q in zip(before, model.params())),
        "After a second call, the network has different Parameters. `forward` creates a new layer"
        " each time that it runs.",
    )

    exam.stage("values")
    exam.require(
        hasattr(model, "hidden") and hasattr(model, "out"), "Keep the names `hidden` and `out`."
    )
    h = x @ model.hidden.W.data + model.hidden.b.data
    W, b = model.out.W.data, model.out.b.data
    exam.same(y, np.tanh(h) @ W + b, "The output", {"The tanh is missing.": h @ W + b})


UNTOUCHED = "5aab70c48216"
