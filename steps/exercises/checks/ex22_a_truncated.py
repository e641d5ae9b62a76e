from dezero import Variable

HINTS = [
    "What number does h hold when unchain is called? Call it c.",
    "The graph knows only that the final h is c * w ** after, with c a leaf.",
    "Differentiate c * w ** after with c held fixed, and only then substitute c = w ** before.",
]


def measured(w, before, after):
    w, h = Variable(w), 1.0
    for step in range(before + after):
        if step == before:
            h.unchain()
        h = w * h
    h.backward()
    return w.grad


def check(exam):
    exam.predict(
        "gradient",
        measured,
        lambda: (exam.rng.uniform(0.6, 1.4), *exam.rng.integers(2, 7, 2).tolist()),
        {
            "That is the gradient without unchain. Backward stops at a leaf.": lambda w, m, n: (
                (m + n) * w ** (m + n - 1)
            ),
            "That resets h to 1. unchain keeps the value of h.": lambda w, m, n: n * w ** (n - 1),
        },
    )
    exam.choice("IS_THE_TRUE_DERIVATIVE", False, {"Differentiate w ** (before + after).": True})


UNTOUCHED = "0ee7b95bc1cf"
