import numpy as np

HINTS = [
    "Suppose that all the new penguins are very heavy. What is their mean mass in the result?",
    "The same penguin should get the same numbers, in whichever set it is.",
    "Compute the mean and the standard deviation once, from x_train. Use them for both sets.",
]


def scaled(x, by, axis=0):
    return (x - by.mean(axis)) / by.std(axis)


def check(exam):
    exam.values(
        exam.function("prepare"),
        lambda a, b: (scaled(a, a), scaled(b, a)),
        lambda: (
            exam.rng.normal([44, 4200], [5, 800], (8, 2)),
            exam.rng.normal([48, 5000], [3, 500], (3, 2)),
        ),
        {
            "The new rows are scaled by their own mean and standard deviation. Use those of the "
            "training set.": lambda a, b: (scaled(a, a), scaled(b, b)),
            "The new rows affect the scale, so test data leaks into training.": lambda a, b: (
                scaled(a, np.vstack([a, b])),
                scaled(b, np.vstack([a, b])),
            ),
            "Each column needs its own mean and standard deviation. Use axis=0.": lambda a, b: (
                scaled(a, a, None),
                scaled(b, a, None),
            ),
        },
    )


UNTOUCHED = "b3011f2a74c3"
