"""24a (repair): Heads that see the future

`many_heads` cuts the width of q, k and v, each (batch, length, width), into `heads` slices. It lets
each slice attend causally, and joins the results. All the shapes are right, and with one head so
are the numbers. With more heads, a model trains to a suspiciously low loss, and then writes
nonsense. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def many_heads(q, k, v, heads):
    batch, length, width = q.shape

    def split(x):
        return x.reshape(batch, heads, length, -1)

    y = F.attention(split(q), split(k), split(v), causal=True)  # (batch, heads, length, slice)
    return y.transpose(0, 2, 1, 3).reshape(batch, length, width)
