import numpy as np

HINTS = [
    "Write the matrix of cumsum for three elements, and transpose it.",
    "For the axes, try the shape (2, 3, 4) with axes = (1, 2, 0). Which order gives y the shape "
    "(2, 3, 4) again?",
    "Reverse gy, take the cumulative sums, and reverse again. np.argsort(axes) is the inverse of "
    "the permutation axes.",
]


def moved_back(gy, axes):
    return np.moveaxis(gy, range(gy.ndim), axes)


def check(exam):
    exam.values(
        exam.function("cumsum_backward"),
        lambda gy: np.tri(len(gy)).T @ gy,
        lambda: (exam.rng.normal(size=exam.rng.integers(4, 8)),),
        {
            "That is the forward again. x[0] is in every sum, and x[-1] in only one.": np.cumsum,
            "The sums are right, but in reverse order.": lambda gy: np.cumsum(gy[::-1]),
            "Those sums start from gy[0]. Start from the last.": lambda gy: np.cumsum(gy)[::-1],
            "That undoes cumsum. Backward is the transpose, not the inverse.": lambda gy: np.diff(
                gy, prepend=0
            ),
        },
        stage="cumsum",
    )

    def inputs():
        orders = [(1, 2, 3, 0), (2, 0, 1, 3), (3, 0, 1, 2), (0, 2, 3, 1)]
        return exam.rng.normal(size=(2, 3, 4, 5)), orders[exam.rng.integers(4)]

    exam.values(
        exam.function("transpose_backward"),
        moved_back,
        inputs,
        {
            "That reorders the axes a second time. Undo the order instead.": np.transpose,
            "`.T` reverses all the axes, and ignores `axes`.": lambda gy, axes: gy.T,
        },
        stage="transpose",
    )


UNTOUCHED = "2943b334f7ec"
