import numpy as np

HINTS = [
    "The logarithm is given a 0. What are the second row's scores after the shift?",
    "Every row must have a 0 among its shifted scores. Take the maximum along axis 1, and"
    " keep that axis.",
]


def reference(z):
    return z - np.logaddexp.reduce(z, axis=1, keepdims=True)


def check(exam):
    f = exam.function("log_probabilities")

    def inputs():
        return (exam.rng.normal(size=(3, 3)),)

    exam.values(
        f,
        reference,
        inputs,
        {
            "Each column gets its own shift. Keep the axis of the maxima.": lambda z: reference(
                z - z.max(axis=1)
            ),
            "Those are the maxima of the columns. An example is a row.": lambda z: reference(
                z - z.max(axis=0)
            ),
        },
        variables=True,
    )
    exam.derivatives(f, inputs, order=1)

    exam.if_raised(FloatingPointError, "A whole row has underflowed to 0.", containing="divide")
    exam.if_raised(
        FloatingPointError, "Shift each row by its largest score.", containing="overflow"
    )
    with exam.without_overflow():
        exam.values(
            f,
            reference,
            lambda: (exam.rng.normal(size=(2, 3)) + np.array([[1000, 1000, -3000], [0, 0, 0]]),),
            variables=True,
            stage="rows far apart",
        )


UNTOUCHED = "c2dbb6ab8d2a"
