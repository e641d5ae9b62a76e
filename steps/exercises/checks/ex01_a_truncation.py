HINTS = [
    "(x + h)**3 = x**3 + 3 x**2 h + 3 x h**2 + h**3. For (x - h)**3, the odd powers of h change "
    "sign.",
    "The one-sided estimate is 3 x**2 + 3 x h + h**2, and its first term is the true derivative. "
    "Average it with the same expression for -h. Which other term remains?",
]


def check(exam):
    def inputs():
        return exam.rng.uniform(1, 3), exam.rng.uniform(0.1, 0.9)

    def one_sided(x, h):
        return ((x + h) ** 3 - x**3) / h

    def central(x, h):
        return ((x + h) ** 3 - (x - h) ** 3) / (2 * h)

    exam.predict(
        "one_sided_error",
        lambda x, h: one_sided(x, h) - 3 * x**2,
        inputs,
        {
            "That is the leading term. There is also a term with h**2.": lambda x, h: 3 * x * h,
            "That is the estimate itself. Subtract the true derivative.": one_sided,
        },
    )
    exam.predict(
        "central_error",
        lambda x, h: central(x, h) - 3 * x**2,
        inputs,
        {
            "The h**3 terms have opposite signs, so subtracting keeps them.": lambda x, h: 0.0,
            "The two points are 2h apart: divide by 2h.": lambda x, h: 2 * h**2,
        },
    )
    exam.choice("EXACT_ON_PARABOLAS", "central", {"Try it on x**2 at 0.": "one-sided"})


UNTOUCHED = "c386f72157e4"
