import numpy as np

import dezero.functions as F

HINTS = [
    "Apply `split` to np.arange(12).reshape(1, 3, 4) with two heads. What should head 0 hold?",
    "reshape keeps the numbers in their order. Compare `split` with the line that joins.",
    "Reshape to (batch, length, heads, -1), and then exchange the two middle axes.",
]


def reference(q, k, v, heads):
    slices = zip(*(np.split(x, heads, axis=-1) for x in (q, k, v)))
    return F.concat([F.attention(*parts, causal=True) for parts in slices], -1)


def chopped(q, k, v, heads):
    return F.attention(*(x.reshape(2, heads, 5, -1) for x in (q, k, v)), causal=True)


def check(exam):
    many_heads = exam.function("many_heads")

    def arrays():
        return tuple(exam.rng.normal(size=(3, 2, 5, 12)))

    mistakes = {
        "A head gets pieces of a few positions, not a slice of each.": lambda *xs: F.swapaxes(
            chopped(*xs), 1, 2
        ).reshape(2, 5, 12),
        "Now splitting and joining match, but both confuse positions with heads.": lambda *xs: (
            chopped(*xs).reshape(2, 5, 12)
        ),
    }
    exam.values(
        many_heads,
        reference,
        lambda: (*arrays(), int(exam.rng.integers(2, 5))),
        mistakes,
        variables=True,
    )
    exam.derivatives(lambda q, k, v: many_heads(q, k, v, 2), arrays, order=1)


UNTOUCHED = "b0004fed4405"
