HINTS = [
    "For positive numbers, a / b increases with a and decreases with b. Its tangent has one term "
    "for each.",
    "The quotient rule is (a' b - a b') / b**2. The derivative of sqrt(a) is 1 / (2 sqrt(a)), and"
    " the chain rule multiplies that by a.slope.",
]


def check(exam):
    Dual = exam.get("Dual")
    exam.if_raised(AttributeError, "In this file, the tangent is called `slope`.", "'tangent'")

    def run(name, *pairs):
        result = exam.function(name)(*(Dual(*pair) for pair in pairs))
        exam.require(isinstance(result, Dual), f"`{name}` should return Dual(value, slope).")
        return result

    a, b, da, db = exam.rng.uniform(1.5, 4, size=4).tolist()
    exam.stage("divide")
    q = run("divide", (a, da), (b, db))
    exam.same(q.value, a / b, "The value of a / b")
    exam.same(
        q.slope,
        (da * b - a * db) / b**2,
        "The tangent of a / b",
        {
            "The tangent of a quotient is not the quotient of the tangents.": da / db,
            "That is right only if b is constant. Add a term for b.slope.": da / b,
            "A larger b makes a / b smaller, so its term needs a minus.": (da * b + a * db) / b**2,
        },
    )

    exam.stage("sqrt")
    root = run("sqrt", (a, da))
    exam.same(root.value, a**0.5, "The value of sqrt(a)")
    exam.same(
        root.slope,
        0.5 * a**-0.5 * da,
        "The tangent of sqrt(a)",
        {
            "That is right only when a.slope is 1. The chain rule multiplies by it.": 0.5 * a**-0.5,
        },
    )


UNTOUCHED = "e9f2d8916543"
