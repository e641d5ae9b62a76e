import itertools

import numpy as np

HINTS = [
    "Write `DataLoader.__iter__` as a generator, with `yield`. Each `for` loop starts it again.",
    "Shuffle the indices, not the data: `np.random.permutation(n)`. Do this inside `__iter__`.",
    "For each start in `range(0, n, batch_size)`, take a slice of the indices, and get "
    "`dataset[i]` for each. Then `np.stack` the inputs, and `np.stack` the targets.",
]


def check(exam):
    exam.begin("Dataset", "DataLoader")
    size = int(exam.rng.integers(5, 9))
    n = 4 * size + 3
    inputs, labels = exam.numbers(n, 2), np.arange(n)  # a label tells which sample this is

    exam.part("Dataset", at="Dataset")
    exam.if_raised("no len|not subscriptable", "Define both `__len__` and `__getitem__`.")
    dataset = exam.get("Dataset")(inputs.copy(), labels.copy())
    exam.same(len(dataset), n, "`len(dataset)`")
    exam.same(dataset[3], (inputs[3], 3), "`dataset[3]`")

    DataLoader = exam.get("DataLoader")
    exam.get("DataLoader.__iter__")

    def epoch(loader):
        """The order of the samples in one pass."""
        batches = list(itertools.islice(loader, n + 1))
        exam.require(
            batches, "A loop over the loader gives no batches. Each loop should start a new epoch."
        )
        for batch in batches:
            exam.require(
                len(batch) == 2 and all(isinstance(item, np.ndarray) for item in batch),
                "A batch should be a pair (x, t) of NumPy arrays. Use `np.stack` for each.",
            )
        exam.same(
            [len(t) for _, t in batches],
            [size] * 4 + [3],
            f"The list of batch sizes for {n} samples",
            {"The last samples are lost. They should form a smaller batch.": [size] * 4},
        )
        x, t = map(np.concatenate, zip(*batches))
        exam.require(t.dtype.kind in "iu", "Integer labels should stay integers.")
        exam.require(
            np.array_equal(np.sort(t), labels),
            "An epoch should contain every sample exactly once. Use a permutation of the indices.",
        )
        exam.same(x, inputs[t], "The inputs", otherwise="Use the same indices for x and for t.")
        return t

    exam.part("batches in order", at="DataLoader.__iter__")
    exam.if_raised("non-iterator", "`__iter__` should give each batch with `yield`, not `return`.")
    loader = DataLoader(dataset, size, shuffle=False)
    for _ in range(2):
        exam.require((epoch(loader) == labels).all(), "With shuffle=False, keep the order.")

    exam.part("the number of batches", at="DataLoader.__len__")
    exam.get("DataLoader.__len__")
    exam.same(len(loader), 5, "`len(loader)`", {"Round up, to count the smaller batch.": 4})
    exam.same(len(DataLoader(dataset, n)), 1, "`len(loader)` when batch_size is the whole dataset")

    exam.part("shuffling", at="DataLoader.__iter__")
    loader = DataLoader(dataset, size)
    first, second = epoch(loader), epoch(loader)
    exam.require((first != labels).any(), "By default, the samples should be shuffled.")
    exam.require(
        (first != second).any(),
        "Two epochs have the same order. Shuffle at the start of each epoch, not in `__init__`.",
    )
    exam.require(
        all(dataset[i][1] == i for i in range(n)),
        "The dataset itself was shuffled. Shuffle an array of indices instead.",
    )
    next(iter(loader))  # as after a `break`, the next loop must still be a whole epoch
    epoch(loader)

    exam.part("another kind of dataset", at="DataLoader.__iter__")
    exam.if_raised(
        "'list' object|list indices|only integer scalar",
        "Use only `len(dataset)` and `dataset[i]`, with one integer i. Here the dataset is a list.",
    )
    epoch(DataLoader(list(zip(inputs, labels)), size))
