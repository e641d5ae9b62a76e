import dezero

HINTS = [
    "First find the value and the slope of a * a. Then use the rule for a product again, with b.",
    "a * a has the slope 2 a da. And in one pass, how many of the outputs come out with a slope?",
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
            "Each term must be scaled by the slope of its input.": lambda a, da, b, db: (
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
            "One pass gives a slope for every output at once.": lambda n, m: n * m,
            "A pass follows one input, to all of the outputs.": lambda n, m: m,
        },
    )


UNTOUCHED = "e283f31b7001"
