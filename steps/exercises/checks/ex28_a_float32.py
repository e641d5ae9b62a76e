import numpy as np

import dezero

HINTS = [
    "Call it on float32 Variables, and print the dtype of each intermediate value.",
    "float32 and float64 arrays together give float64. Which array is made without a dtype?",
    "Pass dtype=q.dtype to xp.eye.",
]


def reference(q, k):
    return q @ k.T / q.shape[1] ** 0.5 - 5 * np.eye(len(q))


def check(exam):
    scaled_scores = exam.function("scaled_scores")

    def inputs():
        return tuple(exam.rng.normal(size=(2, 4, 3)))

    exam.values(scaled_scores, reference, inputs, variables=True, atol=1e-5)
    exam.derivatives(scaled_scores, inputs, order=1)
    exam.stage("dtypes")
    for dtype in ("float32", "float64"):
        result = scaled_scores(*(dezero.Variable(x.astype(dtype)) for x in inputs()))
        exam.require(
            result.dtype == dtype,
            f"{dtype} goes in, and {result.dtype} comes out. Every array that you make should "
            "take its dtype from the inputs.",
        )


UNTOUCHED = "0d26b890e511"
