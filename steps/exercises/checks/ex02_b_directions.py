import dezero

HINTS = [
    "First find the value and the tangent of a * a. Then use the product rule again, with b.",
    "a * a has the tangent 2 a da. For the second question: how many outputs get a tangent in one"
    " pass?",
]


def measured(a, da, b, db):
    a, b = dezero.Variable(a), dezero.Variable(b)
    (a * a * b).backward()
    return float(a.grad) * da + float(b.grad) * db


def check(exam):
    exam.predict(
        "slope_out",
        measured,
        lambda: tuple(exam.rng.uniform(1, 3, size=4).tolist()),
        {
            "Each term must be multiplied by the tangent of its input.": lambda a, da, b, db: (
                2 * a * b + a * a
            ),
            "Both factors of a * a are changing.": lambda a, da, b, db: a * b * da + a * a * db,
        },
    )
    exam.predict(
        "passes",
        lambda n, m: n,
        lambda: tuple(exam.rng.integers(2, 50, size=2).tolist()),
        {
            "One pass gives a tangent for every output at once.": lambda n, m: n * m,
            "One pass handles one input and all the outputs.": lambda n, m: m,
        },
    )


UNTOUCHED = "e283f31b7001"
