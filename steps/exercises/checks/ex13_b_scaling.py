import numpy as np

HINTS = [
    "What is the mean length in the second result, if all the new seeds are very long?",
    "The same seed should become the same two numbers, whichever set it is in.",
    "Compute the mean and the deviation once, from x_train, and apply them to both.",
]


def scaled(x, by, axis=0):
    return (x - by.mean(axis)) / by.std(axis)


def check(exam):
    exam.values(
        exam.function("prepare"),
        lambda a, b: (scaled(a, a), scaled(b, a)),
        lambda: (
            exam.rng.normal([5, 400], [1, 50], (8, 2)),
            exam.rng.normal([7, 450], [1, 20], (3, 2)),
        ),
        {
            "The new rows are scaled by their own mean and deviation, which the network never"
            " saw.": lambda a, b: (scaled(a, a), scaled(b, b)),
            "The new rows help to set the scale, so "
            "held-out data leaks into training.": lambda a, b: (
                scaled(a, np.vstack([a, b])),
                scaled(b, np.vstack([a, b])),
            ),
            "Each column has its own unit, and needs its own"
            " mean and deviation: axis=0.": lambda a, b: (scaled(a, a, None), scaled(b, a, None)),
        },
    )


UNTOUCHED = "b3011f2a74c3"
