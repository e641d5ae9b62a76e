import numpy as np

HINTS = [
    "A row's mean is a mean over axis 1.",
    "With keepdims=True it has shape (batch, 1), and broadcasts against x.",
    "Let centered = x - x.mean(axis=1, keepdims=True). The variance is the same mean of "
    "centered**2.",
]


def normalized(x, gain, bias, axis=1, root=lambda v: np.sqrt(v + 1e-5)):
    return (x - x.mean(axis, keepdims=True)) / root(x.var(axis, keepdims=True)) * gain + bias


def check(exam):
    f = exam.function("layer_norm")

    def inputs():
        return exam.rng.normal(size=(3, 4)), exam.rng.normal(size=4), exam.rng.normal(size=4)

    exam.if_raised(
        ValueError,
        "A mean of each row needs keepdims=True to broadcast along that row.",
        "broadcast",
    )
    exam.values(
        f,
        normalized,
        inputs,
        {
            "You standardize the columns, as batch normalization does. Use the rows.": lambda *xs: (
                normalized(*xs, axis=0)
            ),
            "You standardize the whole batch at once. "
            "Each row needs its own mean and variance.": lambda *xs: normalized(*xs, axis=None),
            "Divide by the square root of the variance.": lambda *xs: normalized(
                *xs, root=lambda v: v + 1e-5
            ),
            "Add 1e-5 inside the square root, or a "
            "row of equal numbers will give 0 / 0.": lambda *xs: normalized(*xs, root=np.sqrt),
            "Put the 1e-5 inside the square root, whose derivative at 0 is infinite.": lambda *xs: (
                normalized(*xs, root=lambda v: np.sqrt(v) + 1e-5)
            ),
        },
        variables=True,
        rtol=1e-9,
    )
    exam.derivatives(
        f,
        inputs,
        {"cut": "The mean and the variance depend on x too. Keep them in the graph: no `.data`."},
        order=1,
    )


UNTOUCHED = "3d9633812fca"
