import numpy as np

HINTS = [
    "np.random.permutation(n) gives the numbers below n in a random order.",
    "Split that one permutation into pieces, which start at range(0, len(x), size).",
    "For each piece `rows`, the batch is (x[rows], t[rows]).",
]


def check(exam):
    batches = exam.function("batches")
    size = int(exam.rng.integers(5, 9))
    for stage, n in [("full batches", 4 * size), ("a short batch", 4 * size + 3)]:
        exam.stage(stage)
        x, t = exam.rng.normal(size=(n, 2)), np.arange(n)
        given = x.copy(), t.copy()
        epoch = batches(*given, size)
        exam.require(
            isinstance(epoch, list)
            and epoch
            and all(isinstance(b, tuple | list) and len(b) == 2 for b in epoch),
            "`batches` should return a list of pairs (x_batch, t_batch).",
        )
        exam.require(
            np.array_equal(given[0], x) and np.array_equal(given[1], t),
            "You have shuffled the caller's arrays in place. Shuffle row numbers instead.",
        )
        exam.same(
            [len(b[0]) for b in epoch],
            [size] * 4 + [3] * (n > 4 * size),
            "The list of batch sizes",
            {"The last, smaller mini-batch is missing.": [size] * 4},
        )
        xs, ts = (np.concatenate(part) for part in zip(*epoch))
        exam.require(
            np.array_equal(np.sort(ts), t),
            "Some samples appear twice, and others never. Take all batches from one permutation.",
        )
        exam.require(
            np.array_equal(xs, x[ts.astype(int)]),
            "The samples have the wrong labels. Select the same rows from x and from t.",
        )
        again = np.concatenate([b[1] for b in batches(*given, size)])
        exam.require(
            not np.array_equal(ts, again),
            "Two epochs had the same order. Shuffle again at each call.",
        )


UNTOUCHED = "44b48cba5a2c"
