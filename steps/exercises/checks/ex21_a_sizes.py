import numpy as np

import dezero.layers as L

HINTS = [
    "Draw a row of 7 pixels, and count the positions of a window of 3 at strides of 1, 2 and 3.",
    "Place the first window. How many whole strides fit in the rest of the padded row?",
    "One filter has channels * kernel * kernel weights and a bias, for any size of image.",
]


def measured_side(size, kernel, stride, pad):
    return L.Conv2d(1, kernel, stride, pad)(np.zeros((1, 1, size, size))).shape[-1]


def measured_parameters(size, channels, filters, kernel):
    layer = L.Conv2d(filters, kernel)
    layer(np.zeros((1, channels, size, size)))
    return sum(param.size for param in layer.params())


def check(exam):
    def between(low, high):
        return lambda: tuple(exam.rng.integers(low, high).tolist())

    exam.predict(
        "output_side",
        measured_side,
        between([10, 2, 1, 1], [30, 6, 4, 4]),
        {
            "That counts the moves. Add 1 for the first window.": lambda n, k, s, p: (
                (n + 2 * p - k) // s
            ),
            "The padding goes on both sides.": lambda n, k, s, p: (n + p - k) // s + 1,
            "A window that only partly fits does not count: divide with //.": lambda n, k, s, p: (
                (n + 2 * p - k) / s + 1
            ),
        },
        trials=24,
    )
    exam.predict(
        "parameters",
        measured_parameters,
        between([8, 2, 2, 2], [14, 6, 9, 6]),
        {
            "Those are the weights. Each filter also has a bias.": lambda n, c, f, k: f * c * k * k,
            "A filter has separate weights for each channel.": lambda n, c, f, k: f * (k * k + 1),
        },
    )


UNTOUCHED = "50296fe6a730"
