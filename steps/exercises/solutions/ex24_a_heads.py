"""24a (repair): Heads that read later positions

reshape never changes the order of the numbers. It only groups them differently. A direct reshape to
(batch, heads, length, -1) gave the first head pieces of the early positions, instead of one slice
of every position. The causal mask then hid the wrong elements. Split the last axis into two axes,
and then move the axis of the heads forward with a transpose. This is the inverse of the last line.
"""

import dezero.functions as F


def many_heads(q, k, v, heads):
    batch, length, width = q.shape

    def split(x):
        return x.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)

    y = F.attention(split(q), split(k), split(v), causal=True)  # (batch, heads, length, slice)
    return y.transpose(0, 2, 1, 3).reshape(batch, length, width)
