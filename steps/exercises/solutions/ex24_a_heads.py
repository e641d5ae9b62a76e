"""24a (repair): Heads that see the future

reshape never moves a number: it only cuts the same sequence of numbers differently. Reshaping
straight to (batch, heads, length, -1) gave the first head the early positions, chopped up, rather
than a slice of every position. The mask then hid the wrong things. Cut the last axis in two, and
then move the heads forward with a transpose: the reverse of what the last line does.
"""

import dezero.functions as F


def many_heads(q, k, v, heads):
    batch, length, width = q.shape

    def split(x):
        return x.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)

    y = F.attention(split(q), split(k), split(v), causal=True)  # (batch, heads, length, slice)
    return y.transpose(0, 2, 1, 3).reshape(batch, length, width)
