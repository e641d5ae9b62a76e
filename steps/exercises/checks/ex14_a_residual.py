import numpy as np

HINTS = [
    "The chapter gives the mean square of x @ W. Expand (x + x @ W)**2.",
    "The cross term averages to zero. So add the mean squares, not the sizes.",
    "One block multiplies the mean square by 1 + n * sigma**2. The size is its square root.",
]


def measured(n, sigma, depth):
    # A scaled rotation by 90 degrees does exactly what random weights do on average: its result is
    # perpendicular to x, and has n * sigma**2 times the mean square.
    W = sigma * np.sqrt(n) * np.kron(np.eye(n // 2), [[0, 1], [-1, 0]])
    x = np.ones(n)
    for _ in range(depth):
        x = x + x @ W
    return np.sqrt(np.mean(x**2))


def check(exam):
    exam.predict(
        "growth",
        measured,
        lambda: (
            2 * int(exam.rng.integers(5, 30)),
            exam.rng.uniform(0.05, 0.2),
            int(exam.rng.integers(3, 10)),
        ),
        {
            "You have added the sizes of x and "
            "x @ W. Add their mean squares instead.": lambda n, s, d: (1 + s * n**0.5) ** d,
            "That is the growth of the mean square. The size is its square root.": lambda n, s, d: (
                (1 + n * s**2) ** d
            ),
            "There is no ReLU here to halve the mean square.": lambda n, s, d: (
                (1 + n * s**2 / 2) ** (d / 2)
            ),
            "That is x @ W alone. The block adds x to it.": lambda n, s, d: (s * n**0.5) ** d,
        },
    )
    exam.choice("CAN_VANISH", False, {"What does a block compute when W is zero?": True})


UNTOUCHED = "5158057c44ce"
