import numpy as np

HINTS = [
    "Row i came from x[i : i + k]. How long was x, if it gave len(rows) windows?",
    "Where windows overlap, an element was used several times. What is its gradient (chapter 4)?",
    "Add each row into a vector of zeros. The backward is Windows(k)(gy), with k from the input.",
]


def added(rows):
    return np.bincount(np.indices(rows.shape).sum(0).ravel(), rows.ravel())


def check(exam):
    overlay = exam.operation("Overlay")

    def inputs():
        return (exam.rng.normal(size=(exam.rng.integers(5, 8), exam.rng.integers(2, 5))),)

    mistakes = {
        "Each row overwrites the one before. Add the overlapping parts.": lambda rows: np.append(
            rows[:-1, 0], rows[-1]
        ),
        "That averages the overlaps. Each copy adds its whole gradient.": lambda rows: (
            added(rows) / added(np.ones_like(rows))
        ),
    }
    exam.values(overlay, added, inputs, mistakes)
    exam.derivatives(overlay, inputs)


UNTOUCHED = "1f55ecb58ed0"
