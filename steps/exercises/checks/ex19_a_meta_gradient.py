from dezero import Variable, grad

HINTS = [
    "What does one step do to w - a?",
    "The chain rule has two factors. One is the derivative of the query loss with respect to the "
    "adapted weight. The other is the derivative of that weight with respect to w.",
    "The first is the adapted weight minus b. The second is (1 - rate * c) ** steps.",
]


def descended(w, a, c, rate, steps):
    for _ in range(steps):
        w = w - rate * c * (w - a)
    return w


def measured(w, a, b, *settings):
    w = Variable(w)
    return grad((descended(w, a, *settings) - b) ** 2 / 2, w)[0]


def check(exam):
    def inputs(count):
        rng = exam.rng
        return (
            *rng.normal(size=count).tolist(),
            rng.uniform(1, 3),
            rng.uniform(0.05, 0.2),
            int(rng.integers(2, 5)),
        )

    exam.predict(
        "adapted",
        descended,
        lambda: inputs(2),
        {
            "The gradient shrinks as w approaches "
            "a, so the steps have different lengths.": lambda w, a, c, rate, n: (
                w - n * rate * c * (w - a)
            )
        },
    )
    exam.predict(
        "meta_gradient",
        measured,
        lambda: inputs(3),
        {
            "That is the derivative with respect to the adapted weight. Multiply it by the "
            "derivative of that weight with respect to w.": lambda w, a, b, *rest: (
                descended(w, a, *rest) - b
            ),
            "Each of the steps contributes a factor, not only one.": lambda w, a, b, c, rate, n: (
                (descended(w, a, c, rate, n) - b) * (1 - rate * c)
            ),
        },
    )


UNTOUCHED = "e2d16bc09f59"
