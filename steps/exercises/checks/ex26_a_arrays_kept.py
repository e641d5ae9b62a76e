import tracemalloc

import numpy as np

import dezero
import dezero.functions as F
import dezero.layers as L

HINTS = [
    "A Function keeps its inputs in memory. How many Functions are in one layer?",
    "recompute leaves one Function in the graph for a whole segment.",
    "The question is about the moment before backward, when no segment is being recomputed.",
]


def measured(depth, k=None):
    h, linear = np.ones((2048, 16), np.float32), L.Linear(16, in_size=16)

    def run(h, count):
        for _ in range(count):
            h = F.tanh(F.relu(linear(h)))
        return h

    tracemalloc.start()
    try:
        before, _ = tracemalloc.get_traced_memory()
        for _ in range(depth // k if k else 1):
            h = dezero.recompute(run, h, k) if k else run(h, depth)
        return round((tracemalloc.get_traced_memory()[0] - before) / h.data.nbytes)
    finally:
        tracemalloc.stop()


def check(exam):
    def segments():
        count, k = exam.rng.integers(2, 5, 2).tolist()
        return count * k, k

    exam.predict(
        "ordinary",
        measured,
        lambda: (int(exam.rng.integers(2, 12)),),
        {
            "That is one array for each layer. The graph keeps one for each Function.": lambda n: n,
            "That was the chapter's network. This one has a relu as well.": lambda n: 2 * n,
        },
    )
    peak = "That includes a recomputed segment, which exists only during the backward pass."
    exam.predict("in_stretches", measured, segments, {peak: lambda n, k: n // k + 3 * k})
    with dezero.no_grad():
        left = measured(5)
    exam.choice("UNDER_NO_GRAD", left, {"We still keep the last h.": 0})


UNTOUCHED = "6d3ef8801ffb"
