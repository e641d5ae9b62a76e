HINTS = [
    "Write one step, p - rate * gradient, as p times a factor.",
    "Each step multiplies p by 1 - 2 * c * rate. When is that 0? When is its absolute value more "
    "than 1?",
]


def descend(p, c, rate, n):
    for _ in range(n):
        p -= rate * 2 * c * p
    return p


def rate_that_reaches(goal, c):
    """By bisection, the rate at which one step leads from 1 to `goal`."""
    low, high = 0.0, 10.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if descend(1.0, c, middle, 1) > goal else (low, middle)
    return low


def check(exam):
    def inputs():
        p, c = exam.rng.uniform(1, 3, size=2).tolist()
        return p, c, exam.rng.uniform(0.01, 0.1), int(exam.rng.integers(2, 9))

    def curvature():
        return (exam.rng.uniform(1, 5),)

    exam.predict(
        "position",
        descend,
        inputs,
        {
            "The gradient is computed again at each step.": lambda p, c, rate, n: (
                p - n * rate * 2 * c * p
            ),
            "The gradient of c * p**2 has a factor 2.": lambda p, c, rate, n: (
                p * (1 - c * rate) ** n
            ),
        },
    )
    exam.predict(
        "best_rate",
        lambda c: rate_that_reaches(0, c),
        curvature,
        {
            "`1 / 2 * c` divides by 2 and then multiplies by c.": lambda c: c / 2,
            "That rate leads from p to -p. Which leads to 0?": lambda c: 1 / c,
        },
    )
    exam.predict(
        "highest_rate",
        lambda c: rate_that_reaches(-1, c),
        curvature,
        {
            "Just above that rate, p overshoots 0, but still gets closer to it.": lambda c: (
                1 / (2 * c)
            ),
        },
    )


UNTOUCHED = "fd921ceada1f"
