from dezero import Variable

HINTS = [
    "What is in x.grad when the second pass begins?",
    "A backward pass adds its result to the value that is already in x.grad.",
]


def measured(a, n, clear=False):
    x = Variable(a)
    (x**n).backward(create_graph=True)
    first = x.grad
    if clear:
        x.cleargrad()
    first.backward()
    return x.grad


def check(exam):
    def inputs():
        return exam.rng.uniform(0.5, 2), int(exam.rng.integers(3, 7))

    exam.predict(
        "as_written",
        measured,
        inputs,
        {
            "That is the second derivative alone. But x.grad was not empty when the second pass "
            "began.": lambda a, n: measured(a, n, clear=True),
            "That is x.grad after the first pass. The second pass changes it too.": lambda a, n: (
                n * a ** (n - 1)
            ),
        },
    )
    exam.predict(
        "with_clearing",
        lambda a, n: measured(a, n, clear=True),
        inputs,
        {"Clearing resets x.grad, but the first derivative still has its graph.": lambda a, n: 0.0},
    )


UNTOUCHED = "6f0ae88f42ab"
